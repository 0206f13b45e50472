import { credentialsNeeded } from '../../source/http/credentials.js';
import { MIN_DISTINCTIVE_LENGTH } from '../../source/http/guessable.js';
import type { SourceContext } from '../context.js';

/** Who the source took us for. A long name may be a key, so it is shortened. */
export async function identityOf(context: SourceContext): Promise<string> {
  const { source } = context.settings;
  if (source.auth.type === 'none') return 'no sign-in';
  const name = credentialsNeeded(source).find((each) => ['username', 'clientId'].includes(each));
  if (!name) return source.auth.type;
  const account = [...(await context.sourcePorts().credentials.get(name))];
  const shown = Math.min(4, Math.floor(account.length / 4));
  const ends = [account.slice(0, shown), account.slice(account.length - shown)];
  const shortened =
    account.length < MIN_DISTINCTIVE_LENGTH
      ? account.join('')
      : ends.map((end) => end.join('')).join('...');
  return `${source.auth.type}, ${name === 'username' ? 'user' : 'client'} ${shortened}`;
}
