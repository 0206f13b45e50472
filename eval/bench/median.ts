export function median<Round>(rounds: readonly Round[], measure: (round: Round) => number): number {
  return rounds.map(measure).toSorted((a, b) => a - b)[rounds.length >> 1] as number;
}
