import { setFlagsFromString } from 'node:v8';

/**
 * Where memory is plentiful, V8 lets the heap grow fourfold between full collections, and a long
 * read fills that room with the strings of pages it has finished with. This holds for the whole
 * process, so the command and the extract function ask for it, and the library does not.
 */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=70');
}
