import assert from 'node:assert/strict';
import path from 'node:path';
import { FINDING_NAMES } from '../../src/rules';
import { writeFiles } from '../models/project';
import { screenshot } from './browser';
import { closeAll, goTo, openActions, panelWith, runCommand, startWorkbench, takeRecommendedSplit, takeStep } from './workbench';

const WORKSPACES = {
  'with every rule turned off': { 'bqopt.json': { rules: Object.fromEntries(FINDING_NAMES.map((name) => [name, 'off'])) } },
  'with every file excluded': { 'bqopt.json': { exclude: ['**'] } },
  'with an invalid bqopt.json and a .sqlfluff for Snowflake': {
    'bqopt.json': '{ "rules": ',
    '.sqlfluff': '[sqlfluff]\ndialect = snowflake\n',
  },
  'with no folder': undefined,
};

describe('The tour', () => {
  let workbench, page;
  const line = (pattern) => page.locator('.view-line', { hasText: pattern }).first();
  const diff = () => page.locator('.monaco-diff-editor');
  async function openExample(step, button, name) {
    await page.locator('.tab', { hasText: /Welcome|Walkthrough/ }).click();
    await takeStep(page, step, button);
    await page.locator('.editor-group-container.active .tab.active', { hasText: name }).waitFor();
    await page.locator('.editor-group-container.active .squiggly-warning').first().waitFor();
  }
  async function applyFirstFix(at, title, result) {
    await goTo(page, ...at);
    assert.match(await (await openActions(page)).first().innerText(), title);
    await page.keyboard.press('Enter');
    await page.getByRole('button', { name: 'Apply Fix' }).click();
    await diff().waitFor({ state: 'hidden' });
    await line(result).waitFor();
  }

  before(async () => {
    workbench = await startWorkbench({ vsix: 'bigquery-optimizer.vsix', settings: { 'workbench.reduceMotion': 'on' } });
    page = workbench.page;
  });
  afterEach(async function () {
    if (this.currentTest.state === 'failed') await screenshot(page, `failed ${this.currentTest.title}`);
  });
  after(() => workbench?.stop());

  Object.entries(WORKSPACES).forEach(([title, files], index) => {
    it(`does what each step says, ${title}`, async () => {
      const folder = files && path.join(workbench.folder, '..', `workspace-${index}`);
      if (folder) writeFiles(folder, files);
      await workbench.open([], folder ?? null);
      await page.locator('.statusbar').waitFor({ timeout: 90_000 });
      await runCommand(page, 'BigQuery Optimizer: Get Started');

      await openExample('Make a range join', 'Open a Range Join', 'visits-by-country.sql');
      await applyFirstFix([7, 3], /Join on bins/, /bqopt_bin/);
      // The button brings the original back.
      await openExample('Make a range join', 'Open a Range Join', 'visits-by-country.sql');
      await line(/bqopt_bin/).waitFor({ state: 'detached' });

      await openExample('See why a query', 'Open an Expensive Query', 'costly.sql');
      await screenshot(page, `tour-findings-${index}`);
      await applyFirstFix([8, 10], /Add a range filter on ordered_at/, /ordered_at\s>=/);
      await runCommand(page, 'File: Save All');

      await openExample('Split a huge join', 'Open a Huge Join', 'nearby-places.sql');
      await goTo(page, 9, 3);
      await runCommand(page, 'Split Join');
      await takeRecommendedSplit(page);
      await (await panelWith(page, '.price')).getByText(/about 54\.4 GiB .* before/).waitFor();
      await screenshot(page, `tour-split-${index}`);
      await page.getByRole('button', { name: 'Apply Split' }).click();
      await diff().waitFor({ state: 'hidden' });

      await takeStep(page, 'Find out why', "Open a Job's Plan");
      const plan = await panelWith(page, '.finding[data-rule=spill]');
      await plan.locator('.finding[data-rule=spill] .heading').click();
      await plan.locator('.finding.open').getByText('Show in SQL').click();
      await page.locator('.statusbar-item', { hasText: /Ln 10, .*selected/ }).waitFor();
      // The figures in the file are those of the plan beside it.
      await page.locator('.codelens-decoration', { hasText: /Last.run.47.min/ }).waitFor();
      assert.equal(await page.locator('.editor-group-container').count(), 2);
      await screenshot(page, `tour-plan-${index}`);
      await plan.locator('.finding.open').getByText('Split this join').click();
      await takeRecommendedSplit(page);
      await page.getByRole('button', { name: 'Discard Split' }).click();
      await diff().waitFor({ state: 'hidden' });

      await page.locator('.tab', { hasText: /Welcome|Walkthrough/ }).click();
      await takeStep(page, 'See where the money goes', 'Open a Cost Report');
      const report = await panelWith(page, '.rewrite button');
      await screenshot(page, `tour-report-${index}`);
      await report.locator('.rewrite button').first().click();
      await page.getByRole('button', { name: 'Discard Fix' }).click();
      await diff().waitFor({ state: 'hidden' });

      assert.deepEqual(await page.locator('.notification-toast').allInnerTexts(), []);
      await closeAll(page);
    }).timeout(360_000);
  });
});
