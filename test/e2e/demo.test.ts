import { expect, test } from 'vitest'
import { startDemo } from '../../examples/demo.ts'
import { closeAfterwards } from '../support/index.ts'
import { ask, button, expectAccessible, say, shows, startBrowser, transcript } from './site.ts'

const demo = closeAfterwards(await startDemo())
const newPage = await startBrowser()

async function visit() {
  const page = await newPage({ viewport: { width: 1280, height: 720 } })
  await page.goto(demo.pageUrl)
  const panel = (name: string) => () => page.getByRole('region', { name }).textContent()
  return { page, panel }
}

/** `hashchange` comes some time after the click. Until then, what is typed is for the last chat. */
async function open(page, name: string) {
  const link = page.getByRole('link', { name })
  await link.click()
  await link.and(page.locator('[aria-current=true]')).waitFor()
}

test('the server gets the open assessment’s id, and the model nothing of it or of the last', async () => {
  const { page, panel } = await visit()
  await button(page, 'Summarize this assessment').click()
  await shows(page, 'Payroll provider')
  await expect.poll(panel('The MCP server received')).toContain('"assessmentId": "123"')
  await expect.poll(panel('The model received')).toContain('No 123 anywhere')

  await open(page, 'Cloud file storage')
  await ask(page, 'Summarize it')
  await expect.poll(panel('The MCP server received')).toContain('"assessmentId": "456"')
  await expect.poll(panel('The model received')).toContain('Sample Storage')
  expect(await panel('The model received')()).toContain('No 456 anywhere')
  expect(await panel('The model received')()).not.toContain('Payroll')
  expect(await transcript(page)).not.toContain('Payroll')
  await expectAccessible(page)

  await page.goBack()
  await shows(page, 'Payroll provider')
  await expect.poll(panel('The MCP server received')).toContain('"assessmentId": "123"')
  expect(await panel('The model received')()).toMatch(/No 123 anywhere.*Payroll/s)
})

test('an approved write and a form refresh the page', async () => {
  const { page, panel } = await visit()
  await button(page, 'Resolve the top finding').click()
  await button(page, 'Approve').click()
  await expect.poll(panel('Open assessment')).toMatch(/no second factor\s+resolved/)
  await expect
    .poll(panel('Usage and audit trail'))
    .toMatch(/2 runs: [\d,]+ tokens in.*resolve_finding on 123:\s+approved, success/s)
  await button(page, 'Try again').waitFor()

  await say(page, 'Schedule a review')
  await button(page, 'Approve').click()
  await page.getByLabel('Date').fill('2027-03-01')
  await page.getByLabel('Format').selectOption('On site')
  await button(page, 'Submit').click()
  await expect.poll(panel('Open assessment')).toContain('Next review: 2027-03-01')
})

test('the notes server is connected in a popup, and the answer goes on', async () => {
  const { page } = await visit()
  await button(page, 'Show my notes').click()
  const opening = page.context().waitForEvent('page')
  await button(page, 'Connect').click()
  await button(await opening, 'Allow as Bob').click()
  await shows(page, 'The notes of Bob')
})

test('a finding is resolved in the chart, whose call carries the id', async () => {
  const { page, panel } = await visit()
  await open(page, 'Cloud file storage')
  await button(page, 'Chart the findings').click()
  const chart = page.frameLocator('iframe').frameLocator('iframe')
  await chart.getByText('2 of 2 findings open').waitFor()
  await chart.getByRole('button', { name: 'Resolve' }).first().press('Enter')
  await button(page, 'Approve').click()

  await chart.getByText('1 of 2 findings open').waitFor()
  await expect.poll(panel('Open assessment')).toMatch(/not rotated\s+resolved/)
  await expect.poll(panel('The MCP server received')).toMatch(/_findings?".*"assessmentId": "456"/s)
  expect(await panel('The model received')()).toContain('No 456 anywhere')
})
