export interface EvidenceOptions {
  readonly out: string;
  readonly sign?: string;
  readonly withExcluded?: boolean;
  readonly entity?: string[];
  readonly json?: boolean;
  readonly aws?: boolean;
}
