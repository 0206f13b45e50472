const { once } = require('node:events');
const { createServer } = require('node:http');
const cds = require('@sap/cds');
const odataV2 = require('@cap-js-community/odata-v2-adapter');
const express = require('express');

/** Serves the model as v4 and v2 on a free loopback port, which it sends to its parent process. */
async function serve() {
  const app = express();
  // Left to itself, CAP listens on every interface.
  const server = createServer(app).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  app.listen = () => server;

  await cds.deploy('*').to('db');
  app.use(odataV2({ target: origin }));
  await cds.server({ app });
  cds.emit('listening', { server, url: origin });
  process.send(origin);
}

process.on('disconnect', () => process.exit());
serve();
