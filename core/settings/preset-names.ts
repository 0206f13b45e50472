export const PRESET_NAMES = [
  'business-central',
  'finance-operations',
  'dataverse',
  's4hana',
  'business-one',
  'successfactors',
  'epicor-kinetic',
  'acumatica',
] as const;

export type PresetName = (typeof PRESET_NAMES)[number];
