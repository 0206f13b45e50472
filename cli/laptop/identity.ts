import { hostname, userInfo } from 'node:os';

/** `name@host`, as the system has it. Variables such as USER are not asked: they say what they are told. */
export function laptopIdentity(): string {
  return `${userName()}@${hostname()}`;
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container often runs under a number that has no entry in passwd.
    return `uid-${process.getuid?.() ?? 'unknown'}`;
  }
}
