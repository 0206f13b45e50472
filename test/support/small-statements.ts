import type { Engine, Ports } from '../../core/base/ports.js';

/** Has the engine take only so many values in a statement, which cuts a small table into parts. */
export function smallStatements(
  values: number,
  limit: keyof Engine = 'maxStatementValues',
): (ports: Ports) => Ports {
  const limited = (engine: Engine) =>
    new Proxy({} as Engine, {
      get(_, name: keyof Engine) {
        const member = name === limit ? values : engine[name];
        return typeof member === 'function' ? member.bind(engine) : member;
      },
    });
  return (ports) => ({ ...ports, engine: ports.engine && limited(ports.engine) });
}
