// The points that have no time, by reason.

import { byId, element, fill, link } from 'shared/dom.js';
import { counted, integer } from 'shared/format.js';
import { groupRows } from 'sweep/model.js';

const MOST_REASONS = 20;

/** `onPick` gets a name for some rows, and the rows. */
export function showFailures(sweep, onPick) {
  const failed = sweep.rows.filter((row) => !sweep.isOk(row));
  const groups = [...groupRows(failed, sweep.reason.text).values()].sort(
    (a, b) => b.length - a.length,
  );
  byId('failures').hidden = failed.length === 0;
  fill(
    byId('failure-rows'),
    groups.slice(0, MOST_REASONS).map((rows) =>
      element(
        'tr',
        element(
          'td.number',
          link(integer(rows.length), () => onPick('the points that failed for one reason', rows)),
        ),
        element('td.bad', sweep.status.text(rows[0])),
        element('td.wrap', sweep.reason.text(rows[0])),
      ),
    ),
  );
  fill(
    byId('more-failures'),
    groups.length > MOST_REASONS &&
      `And ${counted(groups.length - MOST_REASONS, 'other reason')}. `,
    link('List every failed point', () => onPick('the points that failed', failed)),
  );
}
