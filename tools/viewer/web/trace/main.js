import { openPage, setTitle } from 'shared/page.js';
import { showBuffers } from 'trace/buffers.js';
import { Trace } from 'trace/model.js';
import { showRoofline } from 'trace/roofline.js';
import { showSource } from 'trace/source.js';
import { showSummary } from 'trace/summary.js';
import { Timeline } from 'trace/timeline.js';

openPage(async (data) => {
  const trace = await Trace.load(data);
  setTitle(`${trace.summary.kernel} on ${trace.summary.chip}`);
  const codeLink = showSource(trace, (code) => timeline.find(code));
  const timeline = new Timeline(trace, codeLink);
  showSummary(trace, codeLink);
  showRoofline(trace);
  showBuffers(trace);
});
