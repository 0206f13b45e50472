import { randomUUID } from 'node:crypto';

// A link or cursor that holds a value which is left out must be followed, and must not be stored.
// So it stays in this process, and the checkpoint gets a ticket for it.

const TICKET = 'withheld:';
/** A slice needs one at a time, and one more for each parent of its page. */
const MAX_LINKS = 20_000;

const links = new Map<string, string>();

/** Returns its ticket. */
export function withhold(link: string): string {
  const ticket = TICKET + randomUUID();
  links.set(ticket, link);
  if (links.size > MAX_LINKS) links.delete(links.keys().next().value as string);
  return ticket;
}

/** One that stands for a link in raw, and that nothing redeems. */
export function blankTicket(number: number): string {
  return TICKET + number;
}

function isTicket(link: string | undefined): boolean {
  return link?.startsWith(TICKET) ?? false;
}

/** The link that a ticket stands for; any other link as it is. */
export function redeemed(link: string | undefined): string | undefined {
  return link !== undefined && isTicket(link) ? links.get(link) : link;
}

/** Whether this is the ticket of a process that has ended. */
export function isLost(link: string | undefined): boolean {
  return isTicket(link) && redeemed(link) === undefined;
}
