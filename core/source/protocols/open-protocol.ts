import type { SourceSettings } from '../../settings/settings.js';
import type { Protocol } from '../source.js';
import { odataProtocol } from './odata/protocol.js';
import { restProtocol } from './rest/protocol.js';

export function openProtocol(source: SourceSettings): Protocol {
  return source.protocol === 'rest' ? restProtocol(source) : odataProtocol(source);
}
