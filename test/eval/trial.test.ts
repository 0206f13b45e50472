import { describe, expect, it } from 'vitest';
import { failuresOf } from '../../eval/evaluate.js';
import { bundledMess, withoutMess } from '../../eval/mess.js';
import { measureSlack } from '../../eval/slack.js';
import { runTrial } from '../../eval/trial.js';

const messy = bundledMess();
const clean = withoutMess(messy);
const plan = { seed: 1, days: 20, pollHours: 8 };

describe('the baselines', () => {
  it.each(['naive', 'sweeping'] as const)('%s is exact on the clean ERP', async (extractor) => {
    const result = await runTrial({ ...plan, extractor, mess: clean });
    expect(result).toMatchObject({ wrongCells: 0, liveButDeleted: 0, errors: 0 });
    expect(result.rows).toBeGreaterThan(3000);
  });

  it('naive goes stale under silent postings, and raises no error', async () => {
    const mess = { ...clean, silentPostings: messy.silentPostings };
    const result = await runTrial({ ...plan, extractor: 'naive', mess });
    expect(result.stale).toBeGreaterThan(0);
    expect(result.errors).toBe(0);
  });

  it('naive has no stale row under honest stamps, and still keeps deleted rows', async () => {
    const mess = { ...messy, silentPostings: undefined, lateCommits: undefined };
    const result = await runTrial({ ...plan, extractor: 'naive', mess });
    expect(result.stale).toBe(0);
    expect(result.deletedButKept).toBeGreaterThan(0);
  });

  it('sweeping loses live rows to a short read', async () => {
    const mess = { ...clean, earlyEnds: messy.earlyEnds };
    const result = await runTrial({ ...plan, extractor: 'sweeping', mess });
    expect(result.liveButDeleted).toBeGreaterThan(0);
  });
});

describe('Truecopy in the eval', () => {
  const trial = { seed: 1, days: 2, pollHours: 12, extractor: 'truecopy' } as const;

  it('is exact at 15 minutes a request', async () => {
    const result = await runTrial({ ...trial, mess: { ...messy, secondsPerRequest: 900 } });
    expect(result).toMatchObject({ wrongCells: 0, liveButDeleted: 0 });
    expect(result.rows).toBeGreaterThan(400);
  });

  it('fails the eval without its nightly sweep', async () => {
    const mess = { ...clean, silentPostings: messy.silentPostings };
    const result = await runTrial({ ...trial, mess, withoutGuards: ['nightly-sweep'] });
    const headline = [{ ...result, erp: 'messy', extractor: 'truecopy' }];
    expect(failuresOf({ headline, ablation: [], slack: [] } as any)).toEqual([
      expect.stringMatching(/^Wrong cells on the ERP "messy": [1-9]/),
    ]);
  });

  it('deletes no live row when drifting pages lose rows inside the slack', async () => {
    const result = await measureSlack({
      seed: 1,
      paging: 'offset',
      writesPerMinute: 30,
      sweeps: 5,
    });
    expect(result.lossyNotCalledShort).toBeGreaterThan(0);
    expect(result.liveButDeleted).toBe(0);
  });
});
