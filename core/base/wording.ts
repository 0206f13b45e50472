/** `1 row`, `2,155 rows`. */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}

/** An entity, with its company where it has several. */
export function subjectOf(entity: string, company: string | undefined): string {
  return company ? `${entity} (company ${company})` : entity;
}

/** Adds options, such as ` --aws`, to each command in a message, so that it can be pasted. */
export function withOptions(message: string, options: string): string {
  return message.replace(/`(truecopy [^`]+?)(?: --aws)?`/g, (_, words) => `\`${words}${options}\``);
}
