import type { Log, LogEvent } from '../../core/base/ports.js';
import { roughly } from '../../core/setup/doctor/duration.js';
import { formatCount, printable, printableLines } from './text.js';

const ERASE_LINE = '\r\x1b[2K';
const MAX_READS_SHOWN = 3;

export interface Terminal {
  readonly log: Log;
  /** Call before printing anything else, so that it does not land on the progress line. */
  clearProgress(): void;
}

type Output = Pick<NodeJS.WriteStream, 'write' | 'isTTY' | 'columns'>;

/** Prints each message on a line. On a terminal, one more line follows the reads under way. */
export function terminalLog(output: Output): Terminal {
  const reads = new Map<string, string>();
  const draw = () => {
    const line = [...reads.values()].join(' | ');
    if (output.isTTY) output.write(ERASE_LINE + line.slice(0, (output.columns || 80) - 1));
  };
  return {
    log(event) {
      const entity = event.entity ?? '';
      if (event.progress) {
        reads.set(entity, printable(`${entity} ${describeProgress(event.progress)}`));
        const [oldest = ''] = reads.keys();
        if (reads.size > MAX_READS_SHOWN) reads.delete(oldest);
      } else {
        reads.delete(entity);
        const line = printableLines(entity ? `${entity}: ${event.message}` : event.message);
        output.write(`${output.isTTY ? ERASE_LINE : ''}${line}\n`);
      }
      draw();
    },
    clearProgress() {
      reads.clear();
      draw();
    },
  };
}

function describeProgress(progress: NonNullable<LogEvent['progress']>): string {
  const { rows, totalRows, rowsPerSecond, leftMs, unit = 'rows' } = progress;
  return [
    `${formatCount(rows)}${totalRows ? ` of ${formatCount(totalRows)}` : ''} ${unit}`,
    ...(rowsPerSecond ? [`${formatCount(Math.ceil(rowsPerSecond))}/s`] : []),
    ...(leftMs ? [`${roughly(leftMs)} left`] : []),
  ].join(', ');
}
