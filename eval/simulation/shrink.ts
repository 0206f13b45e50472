import { type Case, coherent, describeCase, plainestLike } from './cases.js';

const ROW_COUNTS = [3, 5, 8, 11, 14, 20];

type Step = (drawn: Case) => object;

/** Each way to make the case smaller, the boldest first. */
function stepsFor(drawn: Case): Step[] {
  const { faults: _, rows: __, rounds: ___, ...plain } = plainestLike(drawn);
  const atMost = (name: 'rounds' | 'rows', most: number) => (now: Case) => ({
    [name]: Math.min(now[name], most),
  });
  return [
    ...Array.from({ length: drawn.rounds }, (_, rounds) => atMost('rounds', rounds)),
    () => ({ faults: new Set() }),
    ...[...drawn.faults].map((fault) => (now: Case) => ({
      faults: new Set([...now.faults].filter((other) => other !== fault)),
    })),
    ...Object.entries(plain).map(([name, value]) => () => ({ [name]: value })),
    ...ROW_COUNTS.map((rows) => atMost('rows', rows)),
  ];
}

/** A case that still fails, and from which no single fault, round or quirk can be taken. */
export async function shrink(failing: Case, fails: (smaller: Case) => Promise<boolean>) {
  let smallest = failing;
  const tried = new Set([describeCase(failing)]);
  for (let before: Case | undefined; before !== smallest; ) {
    before = smallest;
    for (const step of stepsFor(before)) {
      const candidate = coherent({ ...smallest, ...step(smallest) });
      if (tried.has(describeCase(candidate))) continue;
      tried.add(describeCase(candidate));
      if (await fails(candidate)) smallest = candidate;
    }
  }
  return smallest;
}
