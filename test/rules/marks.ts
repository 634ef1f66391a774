import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { catalogOf, NO_TABLES } from '../../src/catalog/metadata';
import { tableMetadataFrom } from '../../src/catalog/table-json';
import { findingsOf } from '../../src/service/findings';
import { readScript } from '../../src/semantics/script';

export const SHOP = catalogOf(
  JSON.parse(readFileSync('examples/tables/shop.json', 'utf8')).map((table) => tableMetadataFrom(table, 'shop.json')),
);

export function marked(sql, findings) {
  return findings.reduceRight(
    (text, { start, end }) => `${text.slice(0, start)}«${text.slice(start, end)}»${text.slice(end)}`,
    sql,
  );
}

/** `«` and `»` mark where the rule must report. A case with neither must give no finding. */
export function check(rule, cases, { catalog = NO_TABLES, settings } = {}) {
  describe(rule, () => {
    for (const expected of cases) {
      it(expected, () => {
        const sql = expected.replace(/[«»]/g, '');
        const findings = findingsOf(readScript(sql, catalog), settings).filter((finding) =>
          [rule, 'unread-statement'].includes(finding.rule),
        );
        assert.equal(marked(sql, findings), expected);
      });
    }
  });
}

/** A finding's severity, or `unsized` for a hint that a large size would raise. */
export const levelOf = ({ severity, lacksSize }) => (lacksSize ? 'unsized' : severity);
