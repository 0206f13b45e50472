/** Leaves room for a collision's number within the 100 characters a view's name may have. */
const MAX_NAME_LENGTH = 96;

/** Letters that do not become ASCII by losing an accent. */
const LATIN_OF = new Map(
  (
    'а:a б:b в:v г:g д:d е:e ё:e ж:zh з:z и:i й:y к:k л:l м:m н:n о:o п:p р:r с:s т:t у:u ф:f ' +
    'х:kh ц:ts ч:ch ш:sh щ:shch ъ: ы:y ь: э:e ю:yu я:ya є:ye і:i ї:yi ґ:g ў:u ђ:dj ј:j љ:lj ' +
    'њ:nj ћ:c џ:dz ß:ss æ:ae œ:oe ø:o đ:d ð:d þ:th ł:l ı:i'
  )
    .split(' ')
    .map((pair) => pair.split(':') as [string, string]),
);

function toAscii(letter: string): string {
  const unaccented = letter.normalize('NFD').replace(/\p{M}/gu, '');
  if (/^[a-z]*$/.test(unaccented)) return unaccented;
  return LATIN_OF.get(letter) ?? `u${letter.codePointAt(0)?.toString(16)}`;
}

/**
 * A name that Athena and DuckDB both take: `OrderID` is `order_id`. It starts with a letter, since
 * a leading underscore marks the pipeline's own columns.
 */
export function snakeCase(name: string): string {
  const folded = name
    .normalize('NFKC')
    .replace(/([\p{Ll}\p{N}])(\p{Lu})/gu, '$1_$2')
    // The s of `OrderIDs` belongs to the acronym.
    .replace(/(\p{Lu})(?!\p{Lu}s(?!\p{Ll}))(\p{Lu}\p{Ll})/gu, '$1_$2')
    .toLowerCase()
    .replace(/(?![a-z0-9])[\p{L}\p{M}\p{N}]/gu, toAscii)
    .replace(/[^a-z0-9]+/g, '_')
    .replace(/^_/, '')
    .replace(/^\d/, 'n$&')
    .slice(0, MAX_NAME_LENGTH)
    .replace(/_$/, '');
  return folded || 'unnamed';
}

/** `Order ID`, `OrderID` and `order_id` are one name. */
export function folded(name: string): string {
  return snakeCase(name).replaceAll('_', '');
}

export function isNamed(heading: string, name: string): boolean {
  return folded(heading) === folded(name);
}

/** `name` itself, or the first of `name_2`, `name_3`... that is free. */
export function uniqueName(name: string, taken: ReadonlySet<string>): string {
  let candidate = name;
  for (let number = 2; taken.has(candidate); number++) candidate = `${name}_${number}`;
  return candidate;
}
