import { createHash } from 'node:crypto';
import type { CredentialStore, Ports } from '../../base/ports.js';
import type { SourceSettings } from '../../settings/settings.js';
import { readSourceRecord, updateSourceRecord } from '../../storage/source-record.js';
import type { ApiKey } from '../request/outgoing.js';
import { apiKeyOf, NO_API_KEY } from './api-key.js';
import { credentialsNeeded, rememberCredentials } from './credentials.js';
import {
  basicHeader,
  bearerHeader,
  type Credentials,
  type Grant,
  type SignInContext,
  SignInRefused,
} from './grant.js';
import { signInAsClient } from './oauth.js';
import { signInByRefreshToken } from './refresh-token.js';
import { Secrets } from './secrets.js';
import { logIn, logOut } from './session-cookie.js';
import { signsInByCompany } from './sign-in-scope.js';
import type { Wire } from './wire.js';

/** Long enough for a run's other entities to fail, short enough not to hold up a repaired source. */
const REFUSAL_MS = 60_000;
/** Fixed credentials are read again this often, so a warm Lambda notices new ones. */
const REREAD_MS = 60_000;

type Caller = Pick<SignInContext, 'ports' | 'deadline'> & { readonly wire: Wire };

/** The sign-in of one company, or of all. */
interface Session {
  readonly company: string | undefined;
  grant?: Grant;
  isSpent?: boolean;
  underWay?: Promise<Grant>;
}

/** The sign-in to a source, shared by every client of it in this process. */
export class SignIn {
  readonly secrets = new Secrets();
  apiKey: ApiKey = NO_API_KEY;
  readonly #source: SourceSettings;
  readonly #store: CredentialStore;
  readonly #isByCompany: boolean;
  readonly #sessions = new Map<string | undefined, Session>();
  #tag = '';
  #refusal: { tag: string; message: string; untilMs: number } | undefined;

  constructor(source: SourceSettings, store: CredentialStore) {
    this.#source = source;
    this.#store = store;
    this.#isByCompany = signsInByCompany(source);
  }

  /** Whether signing in again yields something new to show the source. */
  get canRenew(): boolean {
    const { type } = this.#source.auth;
    return type.startsWith('oauth2') || type === 'session-cookie';
  }

  grant(caller: Caller, company: string | undefined): Grant | Promise<Grant> {
    const { ports } = caller;
    const key = this.#isByCompany ? company : undefined;
    const session = this.#sessions.get(key) ?? { company };
    this.#sessions.set(key, session);
    if (session.grant && !session.isSpent) {
      const isDue = ports.clock.nowMs() >= session.grant.renewAtMs;
      if (!isDue) return session.grant;
    }
    session.underWay ??= this.#signIn(caller, session).finally(() => {
      session.underWay = undefined;
    });
    return session.underWay;
  }

  /** Ignores a grant that has been replaced already, so many 401s cause one renewal. */
  discard(grant: Grant): void {
    for (const session of this.#sessions.values()) session.isSpent ||= grant === session.grant;
  }

  /** Ends the sessions that can be ended. Tokens stay, since they hold no seat at the source. */
  async close(caller: Caller): Promise<void> {
    const closing = [...this.#sessions.values()].map(async (session) => {
      await session.underWay?.catch(() => {});
      await this.#logOut(caller, session);
    });
    await Promise.all(closing);
  }

  async #logOut({ ports, wire }: Caller, session: Session): Promise<void> {
    const { grant, company } = session;
    if (!grant?.logoutUrl) return;
    session.grant = undefined;
    await logOut(grant, { ports, secrets: this.secrets, post: wire.poster('sign-out', company) });
  }

  /** For a while, every worker fails with this refusal instead of trying the same credentials. */
  async rememberRefusal(ports: Ports, { message, isRepeat }: SignInRefused): Promise<void> {
    if (isRepeat) return;
    const refusal = { tag: this.#tag, message, untilMs: ports.clock.nowMs() + REFUSAL_MS };
    this.#refusal = refusal;
    // A password that was refused must not go out again, and other companies' sessions still work.
    for (const session of this.#sessions.values()) session.isSpent ||= !this.#isByCompany;
    if (!ports.isSoleWriter) await updateSourceRecord(ports, () => ({ refusal }));
  }

  async #signIn(caller: Caller, session: Session): Promise<Grant> {
    const credentials = await this.#readCredentials();
    await this.#repeatRefusal(caller.ports);
    // First, so that the new session finds a seat.
    await this.#logOut(caller, session);
    const { ports, deadline, wire } = caller;
    const { company } = session;
    const post = wire.poster('sign-in', company);
    const context = { ports, deadline, post, company, credentials, secrets: this.secrets };
    try {
      session.grant = await this.#ask({ ...context, tokens: this.#store.tokens }, session.grant);
      session.isSpent = false;
      return session.grant;
    } catch (error) {
      if (error instanceof SignInRefused) await this.rememberRefusal(caller.ports, error);
      throw error;
    }
  }

  async #readCredentials(): Promise<Credentials> {
    const entries = [];
    for (const name of credentialsNeeded(this.#source)) {
      entries.push([name, await this.#store.get(name)]);
    }
    const credentials = Object.fromEntries(entries) as Credentials;
    rememberCredentials(this.#source.auth, credentials, this.secrets);
    this.apiKey = apiKeyOf(this.#source.auth, credentials.apiKey, this.secrets);
    // Twelve bits: enough to notice a corrected credential, too few to find one from.
    this.#tag = createHash('sha256')
      .update(JSON.stringify([this.#source.url, this.#source.auth, entries]))
      .digest('hex')
      .slice(0, 3);
    return credentials;
  }

  async #repeatRefusal(ports: Ports): Promise<void> {
    if (this.#source.auth.type === 'none') return;
    const refusal = ports.isSoleWriter ? this.#refusal : (await readSourceRecord(ports)).refusal;
    if (refusal?.tag === this.#tag && ports.clock.nowMs() < refusal.untilMs) {
      throw new SignInRefused(refusal.message, { isRepeat: true });
    }
  }

  #ask(context: SignInContext, spent: Grant | undefined): Grant | Promise<Grant> {
    const { auth } = this.#source;
    const { credentials, secrets } = context;
    const renewAtMs = context.ports.clock.nowMs() + REREAD_MS;
    switch (auth.type) {
      case 'none':
      case 'api-key':
        return { headers: {}, renewAtMs };
      case 'basic':
        return {
          headers: basicHeader(credentials.username, credentials.password, secrets, 'basic'),
          renewAtMs,
        };
      case 'bearer':
        return { headers: bearerHeader(credentials.token, secrets), renewAtMs };
      case 'oauth2-client-credentials':
        return signInAsClient(auth, context);
      case 'oauth2-refresh-token':
        return signInByRefreshToken(auth, spent, context);
      case 'session-cookie':
        return logIn(auth, this.#source, context);
    }
  }
}
