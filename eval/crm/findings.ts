import { EXIT_CODES } from '../../cli/base/exit-codes.js';

export interface Finding {
  readonly what: string;
  readonly found: string;
  /** Undefined for a figure that has no bound. */
  readonly holds?: boolean;
}

/** Prints each as it comes, and fails the command if one does not hold. */
export async function report(findings: AsyncIterable<Finding>): Promise<void> {
  for await (const { what, found, holds } of findings) {
    const mark = holds === undefined ? '' : holds ? 'ok' : 'FAIL';
    console.log(`${mark.padEnd(5)}${what}\n     ${found}`);
    if (holds === false) process.exitCode = EXIT_CODES.failed;
  }
}
