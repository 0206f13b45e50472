import { STATUS_CODES } from 'node:http';

// A source may quote a value in an error in any spelling, and before it has ever served that value.
// So its words are let through by a list of what is harmless, and not held back by one of what is not.

const USUAL_WORDS = `a about above access account after again all allowed already an and any api
  apply are argument array as at attribute authentication authorization available be been before
  being between body boolean busy but by call can cannot character check client code collection
  column company concurrent condition connection contain contains context could count credentials
  current cursor data database date deadlock denied description detail details did disabled do does
  down due during each empty end entity err error errors exceed exceeded exceeds exception exist
  exists expand expected expired expression failed failure false fault field fields filter filterable
  find first for format found from get given greater had has have header http https id if illegal in
  incorrect input insufficient integer internal into invalid is issue it item items its json key
  keys last later length less level licence license limit limits link list lock locked login
  maintenance malformed many match max maximum may message messages meta metadata method minimum
  minute minutes missing more must name named new next no none not null number object occurred odata
  of offset on one only operation operator option options or order orderby out over page pages paging
  parameter parameters parse path per permission permissions please position prev previous privilege
  process processing properties property provided query quota range rate reached read reason record
  records redacted rel request requested requests required resource response result results retry
  rights role row rows scope second seconds segment select self server service session set should
  size skip skiptoken sort sortable specified start status string success supported syntax system
  table temporarily than that the there this throttled time timed timeout to token too top total true
  try type unable unauthorized unavailable unexpected unknown unrecognized unsupported up url use
  used user valid validation value values version wait was were when while will with within wrong
  xml you your`;

const WORD = /[\p{L}\p{N}\p{M}]+/gu;
const WITHHELD = '…';

const wordsIn = (text: string) => text.toLowerCase().match(WORD) ?? [];
const USUAL = new Set(wordsIn(`${USUAL_WORDS} ${Object.values(STATUS_CODES).join(' ')}`));

/** Tells the words that can be no row's value: those of errors in general, and our own. */
export class PlainWords {
  readonly #own: ReadonlySet<string>;

  /** `ownTexts` come from the settings, such as names and addresses. */
  constructor(ownTexts: readonly string[]) {
    this.#own = new Set(ownTexts.flatMap(wordsIn));
  }

  areAllOf(text: string): boolean {
    return wordsIn(text).every((word) => this.#has(word));
  }

  /** The text with … for each stretch that holds another word, up to the spaces around it. */
  keptOf(text: string): string {
    return text
      .replace(/[^\s()]+/g, (stretch) => (this.areAllOf(stretch) ? stretch : WITHHELD))
      .replace(/…(\s+…)+/g, WITHHELD);
  }

  #has(word: string): boolean {
    return USUAL.has(word) || this.#own.has(word) || Object.hasOwn(STATUS_CODES, word);
  }
}
