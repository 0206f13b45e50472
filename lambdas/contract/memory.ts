import type { Settings } from '../../core/settings/settings.js';
import type { FunctionRole } from './names.js';

/** Each function's memory, unless the construct is given another. Waiting is billed by it. */
export function memoryMbOf({ source }: Settings): Record<FunctionRole, number> {
  // Reading takes under 300 MB, but a whole product's $metadata can take as much again.
  return { extract: source.preset ? 1024 : 512, curate: 512, supervise: 256 };
}
