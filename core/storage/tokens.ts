import { z } from 'zod';

const tokenChain = z.object({
  /** A hash of the refresh token that the user supplied, from which this one descends. */
  origin: z.string(),
  rotations: z.number(),
  refreshToken: z.string(),
  accessToken: z.string(),
  renewAtMs: z.number().optional(),
});

/** The newest tokens of a sign-in whose refresh token rotates. They are kept with the credentials. */
export type TokenChain = z.output<typeof tokenChain>;

export const encodeTokenChain = (chain: TokenChain) => JSON.stringify(chain);

/** Undefined where none is stored, or it is damaged. */
export function decodeTokenChain(text: string | undefined): TokenChain | undefined {
  try {
    return tokenChain.parse(JSON.parse(text ?? ''));
  } catch {
    return undefined;
  }
}
