import { LANGUAGE, rejection } from './language';
import { memoized } from './memo';
import { call } from './server';
import { plain } from './tree';

const COMMON = { options: LANGUAGE, allowScript: true };

/** A script's statements, as the engine's own parser reads them. */
export const parse = memoized(20, async (sql) => {
  const answer = await call('Parse', COMMON, { sqlStatement: sql });
  if (answer.problem) throw rejection(answer, sql);
  return plain(answer.response.parsedScript, Buffer.from(sql)).statementListNode.statementList;
});
