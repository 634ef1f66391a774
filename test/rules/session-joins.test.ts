import { check } from './marks';

const RECENT = 'v.day >= CURRENT_DATE() - 14';

check('unshared-date-filter', [
  `SELECT e.kind FROM web.visits v JOIN «web.events» e USING (visit_id) WHERE ${RECENT}`,
  `WITH r AS (SELECT v.session_id FROM web.visits v WHERE ${RECENT}) SELECT e.kind FROM r LEFT JOIN «web.events» e ON e.session_id = r.session_id`,
  `SELECT e.kind FROM web.visits v JOIN web.events e USING (visit_id) WHERE ${RECENT} AND e.day >= CURRENT_DATE() - 15`,
  `SELECT e.kind FROM web.visits v JOIN web.picked e USING (visit_id) WHERE ${RECENT}`,
  `SELECT e.kind FROM web.visits v JOIN _script1.events e USING (visit_id) WHERE ${RECENT}`,
  `SELECT e.kind FROM web.visits v JOIN «web.events» e ON e.visit_id = v.id WHERE ${RECENT}`,
  // The events are of a short period already.
  ...['web.events_20260101', 'web.events_intraday', '`web.events_*`'].map(
    (table) => `SELECT e.kind FROM web.visits v JOIN ${table} e USING (visit_id) WHERE ${RECENT}`,
  ),
  `SELECT kind FROM (SELECT e.* FROM web.visits v JOIN web.events e USING (visit_id) WHERE ${RECENT}) WHERE day > @since`,
  `CREATE TABLE web.events AS SELECT * FROM web.new; SELECT e.kind FROM web.visits v JOIN web.events e USING (visit_id) WHERE ${RECENT}`,
  // Some of the visits may be old.
  ...[
    `SELECT v.visit_id FROM web.visits v WHERE ${RECENT} UNION ALL SELECT visit_id FROM web.old`,
    `SELECT a.visit_id, p.code FROM web.visits a LEFT JOIN (SELECT * FROM web.promotions v WHERE ${RECENT}) p USING (id)`,
  ].map((visits) => `SELECT r.*, e.kind FROM (${visits}) r JOIN web.events e USING (visit_id)`),
  // A user's rows may be years apart, and an outer join may keep every event.
  `SELECT e.kind FROM web.visits v JOIN web.events e USING (user_id) WHERE ${RECENT}`,
  `SELECT e.kind FROM web.events e LEFT JOIN (SELECT v.visit_id FROM web.visits v WHERE ${RECENT}) USING (visit_id)`,
  'SELECT e.kind FROM web.visits v JOIN web.events e USING (visit_id)',
]);
