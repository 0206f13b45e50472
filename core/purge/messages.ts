import { dayOf, dayText } from '../clock.js';
import type { Context } from '../flow/context.js';
import type { Table } from '../flow/state.js';
import { layout } from '../layout.js';
import { withShownAddresses } from '../omit/discreet-client.js';
import { type Omissions, reachOf } from '../omit/omissions.js';
import { PlainWords } from '../omit/plain-words.js';
import { getLedgerEntry } from '../raw/ledger.js';
import { isObject } from '../source/json.js';
import { decodeDocument, encodeDocument } from '../stored.js';
import { places } from '../verify/places.js';
import type { VerifyState } from '../verify/progress.js';
import { lastVerification } from '../verify/result.js';
import type { OpenPurge } from './follow-omissions.js';
import { rewriteDocuments, rewriteLines } from './rewrite.js';

/** Runs may have failed for so long before the first that loaded anything. */
const DAYS_BEFORE_FIRST_LOAD = 31;
/** Where a message begins to quote the source. */
const QUOTE = /(\b(?:answered|the reply)\b[^(]*)(\(.*\))/s;
/** What follows a dead letter's reason in a message. */
const AFTER_REASON = ' `truecopy dead-letters`';

type Cleaner = <T>(stored: T) => T;

/** Takes what is left out from dead letters, the runs' problems and the last verification. */
export async function cleanMessages(context: Context, purge: OpenPurge, omissions: Omissions) {
  const { state, run, entity, ports } = context;
  const { objects } = ports;
  const clean = cleanerOf(context, omissions);
  for (const company of Object.values(state.companies)) {
    const { deadLetters, open, reconciliation } = company;
    Object.assign(company, clean({ deadLetters, open, reconciliation }));
  }
  state.lastOutcome = clean(state.lastOutcome);
  run.unfinished = clean(run.unfinished);
  run.notices.splice(0, Infinity, ...clean(run.notices));

  const { runId } = (await lastVerification(objects, entity.view)) ?? {};
  if (runId) await cleanVerification(context, runId, clean);

  await cleanCheckpoint(context, clean);

  const today = dayOf(ports.clock.nowMs());
  const first = await getLedgerEntry(objects, entity.view, 1);
  purge.day ??= Math.min(today, dayOf(first?.atMs ?? 0)) - DAYS_BEFORE_FIRST_LOAD;
  while (purge.day <= today) {
    await rewriteDocuments(objects, layout.runs(entity.view, dayText(purge.day)), clean);
    purge.day++;
    context.pauseIfOutOfTime();
  }
}

async function cleanVerification({ entity, ports }: Context, runId: string, clean: Cleaner) {
  const { objects } = ports;
  const folder = places.differences(entity.view, runId);
  const cleanLine = (line: string) => JSON.stringify(clean(JSON.parse(line)));
  for (
    let part = 1;
    await rewriteLines(objects, layout.filePart(folder, part, 'jsonl'), cleanLine);
  )
    part++;
  await rewriteDocuments(objects, places.result(entity.view, runId), clean);
  await rewriteDocuments(objects, places.lastResult(entity.view), clean);
}

/** It keeps the last verification's result, for a step that is sent twice. */
async function cleanCheckpoint({ entity, ports }: Context, clean: Cleaner): Promise<void> {
  const key = places.checkpoint(entity.view);
  const stored = await ports.state.read(key);
  if (!stored) return;
  const state = decodeDocument<VerifyState>(stored.text, key);
  const text = encodeDocument({ ...state, progress: clean(state.progress) });
  if (text !== stored.text) await ports.state.write(key, text, stored.version);
}

function cleanerOf({ state, entity, settings }: Context, omissions: Omissions): Cleaner {
  const { schema } = state.table as Table;
  const reach = reachOf(omissions, schema);
  const cut = schema.columns.filter(({ source }) => reach.has(source));
  const sources = schema.columns.map(({ source }) => source);
  const words = new PlainWords([settings.source.url, entity.name, entity.path, ...sources]);

  const cleanText = (text: string) => {
    const withoutValues = cut.reduce(withoutGroup, cut.reduce(withoutReason, text));
    if (!QUOTE.test(text)) return withoutValues;
    const withoutQuote = withoutValues.replace(
      QUOTE,
      (_, lead, quote) => lead + words.keptOf(quote),
    );
    return withShownAddresses(withoutQuote, words);
  };
  const clean = (value: unknown): unknown => {
    if (typeof value === 'string') return cleanText(value);
    if (Array.isArray(value)) return value.map(clean);
    if (!isObject(value)) return value;
    // A cell that a verification found to differ.
    if ('copy' in value && cut.some(({ name }) => name === value.column)) {
      return { ...value, source: null, copy: null };
    }
    return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, clean(inner)]));
  };
  return clean as Cleaner;
}

/** A restatement names each group by its columns' values. */
function withoutGroup(text: string, { name }: { name: string }): string {
  if (!text.startsWith('Changes since the close')) return text;
  return text.replace(new RegExp(`, ${name} .*(?=: )`, 'g'), `, ${name} …`);
}

/** Why a value could not be typed begins with its column and the value, and may repeat it later. */
function withoutReason(text: string, { source }: { source: string }): string {
  const start = `: ${text}`.indexOf(`: ${source}: `);
  if (start < 0) return text;
  const end = text.lastIndexOf(AFTER_REASON);
  return `${text.slice(0, start)}${source} could not be typed.${end > start ? text.slice(end) : ''}`;
}
