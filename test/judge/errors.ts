/** An error that BigQuery would raise too. A script's handler catches these, and nothing else. */
export class SqlError extends Error {}

/** A statement that is not valid, whatever the data. */
export class Rejected extends SqlError {}

/** A valid statement that the engine cannot run. It says nothing about the statement's result. */
export class CannotEvaluate extends Error {}

/** A statement that uses what BigQuery has gained since the engine was built, in August 2023. */
export class CannotAnalyze extends CannotEvaluate {}
