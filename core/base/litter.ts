const LITTER = /^(\.DS_Store|Thumbs\.db|desktop\.ini|\.directory|\._.*|~\$.*|\.~lock\..*#)$/i;

/** What an operating system or an office program leaves in a folder that someone has looked at. */
export function isLitter(path: string): boolean {
  return LITTER.test(path.slice(path.lastIndexOf('/') + 1));
}
