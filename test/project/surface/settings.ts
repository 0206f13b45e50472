import { textOf } from '../../docs/examples.js';

/** Each setting's path, and each value that it lists. `*` stands for a name that the user chooses. */
export function settingNames(): string[] {
  const schema = JSON.parse(textOf('truecopy.schema.json'));
  return namesInSchema(schema, '').map((name) => `setting ${name.slice(1)}`);
}

function namesInSchema(schema: any, path: string): string[] {
  if (typeof schema !== 'object') return [];
  if (schema.$ref) throw new Error(`The record would miss the settings behind ${schema.$ref}.`);
  const values = schema.enum ?? ('const' in schema ? [schema.const] : []);
  const variants = [schema.anyOf, schema.oneOf, schema.allOf].flatMap((each) => each ?? []);
  return [
    ...values.map((value: unknown) => `${path} = ${value}`),
    ...variants.flatMap((variant) => namesInSchema(variant, path + labelOf(variant))),
    ...Object.entries(schema.properties ?? {}).flatMap(([name, member]) => [
      `${path}.${name}`,
      ...namesInSchema(member, `${path}.${name}`),
    ]),
    ...namesInSchema(schema.additionalProperties, `${path}.*`),
    ...namesInSchema(schema.items, `${path}[]`),
  ];
}

/** Without it, a setting could leave one kind of sign-in unnoticed while another kind has it. */
function labelOf(variant: any): string {
  const kind = Object.values<any>(variant.properties ?? {}).find((member) => 'const' in member);
  return kind ? `(${kind.const})` : '';
}
