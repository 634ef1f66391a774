// A column is `{ name, type, annotationMap, isPseudoColumn }`, as the engine has it. A field is as BigQuery's API has it.

const KINDS = { INTEGER: 'INT64', FLOAT: 'DOUBLE', FLOAT64: 'DOUBLE', BOOLEAN: 'BOOL', RECORD: 'STRUCT' };
const COLLATION_ID = 1;

export function simpleType(name) {
  return { typeKind: `TYPE_${KINDS[name] ?? name}` };
}

export function collated(collation) {
  return { annotations: [{ id: COLLATION_ID, value: { stringValue: collation } }] };
}

export function columnOf({ name, type: typeName, mode, collation, fields, rangeElementType }) {
  const type = simpleType(typeName.toUpperCase());
  let annotationMap = collation ? collated(collation) : undefined;
  if (rangeElementType) type.rangeType = { elementType: simpleType(rangeElementType.type) };
  if (type.typeKind === 'TYPE_STRUCT') {
    const members = (fields ?? []).map(columnOf);
    type.structType = { field: members.map((member) => ({ fieldName: member.name, fieldType: member.type })) };
    if (members.some((member) => member.annotationMap))
      annotationMap = { structFields: members.map((member) => member.annotationMap ?? { isNull: true }) };
  }
  const isPseudoColumn = /^_(PARTITION(TIME|DATE)|TABLE_SUFFIX|FILE_NAME)$/.test(name);
  if (mode?.toUpperCase() !== 'REPEATED') return { name, type, annotationMap, isPseudoColumn };
  return {
    name,
    type: { typeKind: 'TYPE_ARRAY', arrayType: { elementType: type } },
    annotationMap: annotationMap && { arrayElement: annotationMap },
  };
}

export function fieldOf(column) {
  if (column.type.arrayType) return { ...fieldOf(elementOf(column)), mode: 'REPEATED' };
  const fields = column.type.structType && membersOf(column).map(fieldOf);
  return { name: column.name, type: typeName(column), collation: collationOf(column), fields };
}

export function elementOf({ name, type, annotationMap }) {
  return { name, type: type.arrayType.elementType, annotationMap: annotationMap?.arrayElement };
}

export function membersOf({ type, annotationMap }) {
  return type.structType.field.map(({ fieldName, fieldType }, index) => ({
    name: fieldName,
    type: fieldType,
    annotationMap: annotationMap?.structFields?.[index],
  }));
}

export function collationOf({ annotationMap }) {
  return annotationMap?.annotations?.[0]?.value.stringValue || undefined;
}

function typeName({ type }) {
  return type.typeKind.slice('TYPE_'.length).replace('DOUBLE', 'FLOAT64');
}

/** As DDL spells it: `ARRAY<STRUCT<s STRING COLLATE 'und:ci'>>`. */
export function typeText(column) {
  const { arrayType, structType, rangeType } = column.type;
  if (arrayType) return `ARRAY<${typeText(elementOf(column))}>`;
  if (rangeType) return `RANGE<${typeText({ type: rangeType.elementType })}>`;
  if (structType)
    return `STRUCT<${membersOf(column)
      .map((member) => `${member.name ?? ''} ${typeText(member)}`.trim())
      .join(', ')}>`;
  return typeName(column) + (collationOf(column) ? ` COLLATE '${collationOf(column)}'` : '');
}

/** Names and types. BigQuery names the unnamed columns of a result `f0_`, `f1_` and so on. */
export function described(columns) {
  let unnamed = 0;
  return columns
    .filter(({ isPseudoColumn }) => !isPseudoColumn)
    .map((column) => ({ name: column.name ?? `f${unnamed++}_`, type: typeText(column) }));
}
