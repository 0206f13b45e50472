import type { Ports } from '../../base/ports.js';
import { SignInRefused } from './grant.js';
import type { SignIn } from './sign-in.js';

/**
 * With basic, every request is a try at the password, and a few wrong ones lock the account. So the
 * first request goes alone, and a refusal is remembered unless the password has just worked: then
 * it is more likely about one entity.
 */
export class PasswordGuard {
  readonly #signIn: SignIn | undefined;
  #firstAnswer: Promise<unknown> | undefined;
  #hasWorked = false;

  /** Without `signIn` it guards nothing. */
  constructor(signIn: SignIn | undefined) {
    this.#signIn = signIn;
  }

  async guard<T>(ports: Ports, ask: () => Promise<T>): Promise<T> {
    if (!this.#signIn) return ask();
    if (this.#firstAnswer) await this.#firstAnswer;
    const answer = this.#watch(this.#signIn, ports, ask);
    this.#firstAnswer ??= answer.catch(() => {});
    return answer;
  }

  async #watch<T>(signIn: SignIn, ports: Ports, ask: () => Promise<T>): Promise<T> {
    try {
      const answer = await ask();
      this.#hasWorked = true;
      return answer;
    } catch (error) {
      if (error instanceof SignInRefused) {
        if (!this.#hasWorked) await signIn.rememberRefusal(ports, error);
        this.#hasWorked = false;
      }
      throw error;
    }
  }
}
