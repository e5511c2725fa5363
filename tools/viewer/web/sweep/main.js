import { byId, fill, options } from 'shared/dom.js';
import { counted, integer } from 'shared/format.js';
import { openPage, setTitle } from 'shared/page.js';
import { createBest } from 'sweep/best.js';
import { showFailures } from 'sweep/failures.js';
import { createHeatMap } from 'sweep/heat_map.js';
import { groupRows, loadSweep } from 'sweep/model.js';
import { createTable } from 'sweep/table.js';

openPage(async (data) => {
  const sweep = await loadSweep(data);
  setTitle(`Sweep of ${sweep.kernel}`);
  const counts = [...groupRows(sweep.rows, sweep.status.text)].map(
    ([status, rows]) => `${integer(rows.length)} ${status}`,
  );
  fill(byId('counts'), `${counted(sweep.rows.length, 'point')}: ${counts.join(', ')}`);

  const table = createTable(sweep);
  const showBest = createBest(sweep);
  const showHeatMap = createHeatMap(sweep, table.showOnly);
  showFailures(sweep, table.showOnly);

  const choice = fill(
    byId('problem'),
    options(['All problems', ...sweep.problems.map(({ name }) => name)]),
  );
  choice.onchange = () => {
    const problem = sweep.problems[choice.value - 1];
    const rows = problem
      ? sweep.rows.filter((row) => sweep.problem.text(row) === problem.name)
      : sweep.rows;
    showBest(problem ? [problem] : sweep.problems, rows);
    showHeatMap(rows);
    table.show(rows);
  };
  // Times of different shapes do not compete, unless the shapes are all that the sweep varies.
  const hasSeveral = sweep.problems.length > 1;
  byId('problem-choice').hidden = !hasSeveral;
  choice.value = hasSeveral && sweep.rows.filter(sweep.isOk).length > sweep.problems.length ? 1 : 0;
  choice.onchange();
});
