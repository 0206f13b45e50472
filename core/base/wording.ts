/** `1 row`, `2,155 rows`. */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}

const MAX_NAMES_LISTED = 8;

/** `a, b, c`, or the first few `and 3 more`. */
export function firstNames(names: readonly string[]): string {
  const more = names.length - MAX_NAMES_LISTED;
  return names.slice(0, MAX_NAMES_LISTED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/** An entity, with its company where it has several. */
export function subjectOf(entity: string, company: string | undefined): string {
  return company ? `${entity} (company ${company})` : entity;
}

/** Adds options, such as ` --aws`, to each command in a message, so that it can be pasted. */
export function withOptions(message: string, options: string): string {
  return message.replace(/`(truecopy [^`]+?)(?: --aws)?`/g, (_, words) => `\`${words}${options}\``);
}
