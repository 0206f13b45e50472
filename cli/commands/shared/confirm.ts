import { createInterface } from 'node:readline';

/** Asks on stderr. Anything but y or yes is a no, and so is input that ends. */
export async function confirm(question: string): Promise<boolean> {
  const lines = createInterface({
    input: process.stdin,
    output: process.stderr,
    prompt: `${question} [y/N] `,
  });
  try {
    lines.prompt();
    for await (const line of lines) return /^y(es)?$/i.test(line.trim());
    process.stderr.write('\n');
    return false;
  } finally {
    lines.close();
  }
}
