/** dbt and Dataform stage a model's new rows in a table whose name has one of these suffixes. */
export const STAGING_SUFFIX = /(__dbt_tmp\w*|_df_temp\w*)$/;

const [YEAR, MONTH, DAY] = ['(?:19[7-9]|20\\d)\\d', '(?:0[1-9]|1[0-2])', '(?:0[1-9]|[12]\\d|3[01])'];
const RUN_SPECIFIC = new RegExp(
  [
    '(?<=(?:^|\\.)(?:_script|anon|_))[\\da-f]{20}\\w*',
    '(?<=(?:^|\\.)anon)(?:ev_[\\w]{20,}|[\\da-f]{8}_\\w{20,})',
    '[\\da-f]{8}(?:_[\\da-f]{4}){3}_[\\da-f]{12}',
    '[\\da-f]{32,}',
    `(?<!\\d)${YEAR}(?:${MONTH}(?:${DAY}(?:[_T]?(?:\\d\\d){1,6}(?:\\d{3})?)?)?|_${MONTH}(?:_${DAY}(?:_\\d\\d){0,3})?)(?!\\d)`,
    // A Unix timestamp looks like an account number, so it is matched only in a temporary name.
    '(?<=te?mp\\w*_)1\\d{9,}',
  ].join('|'),
  'gi',
);

/** Removes what changes from run to run: a date shard or a random id becomes `*`, and a partition decorator is dropped. */
export function stableName(name: string): string {
  if (!/\d/.test(name)) return name;
  return name.replace(/\$\d+$|(__dbt_tmp|_df_temp)\w+/gi, '$1').replace(RUN_SPECIFIC, '*');
}
