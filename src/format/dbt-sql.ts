/** The subquery that dbt writes for a `ref` to read no rows, or only a span of time. The group is the start of its condition. */
export const CUT_INPUT = /\(select \* from [^\n]{1,300}? where (false limit 0|[^\n]{1,100}? >= '[^']+' and [^\n]{1,100}? < ')/;
