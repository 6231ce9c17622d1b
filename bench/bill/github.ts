// GitHub's server is not on npm, so this list stands in for it. It has the same size: 115 tools, in
// about 110,000 characters.
import type { Tool } from '@modelcontextprotocol/client'

const THINGS =
  `issue, issue comment, pull request, review, review comment, branch, tag, commit, release,
  workflow, workflow run, label, milestone, gist, discussion, notification, project, project item,
  team, collaborator, ruleset, security alert, webhook`.split(/,\s+/)

const text = (description: string) => ({ type: 'string', description })
const integer = (description: string) => ({ type: 'integer', minimum: 1, description })
const oneOf = (description: string, values: string) => ({
  ...text(description),
  enum: values.split(' '),
})

function toolsFor(thing: string): Tool[] {
  const id = { id: integer(`The number of the ${thing}, as it appears in its address.`) }
  const fields = {
    title: text(`The title of the ${thing}, on one line and at most 256 characters long.`),
    body: text(`The text of the ${thing}, in Markdown. People that it mentions are notified.`),
    assignee: text(`The login of the person who is to look after the ${thing}.`),
    state: oneOf(`The state that the ${thing} is to be in afterwards.`, 'open closed draft'),
    reason: text('Why the change is made. It is shown in the timeline and in the audit log.'),
  }
  const paging = {
    sort: oneOf('What to order the results by.', 'created updated comments popularity'),
    direction: oneOf('The direction of the order. Newest come first by default.', 'asc desc'),
    since: text('Only those that changed after this time, in ISO 8601 form.'),
    page: integer('The page of results to return, counted from 1.'),
    perPage: integer('How many results a page holds, up to 100.'),
  }
  const filter = { state: oneOf('Only those in this state.', 'open closed all') }
  const query = { query: text('Words to look for, with qualifiers such as `author:` if needed.') }

  const tool = (name: string, does: string, properties: object, readOnlyHint = false): Tool => ({
    name: name.replaceAll(' ', '_'),
    description: `${does} in a GitHub repository. The signed-in user must have access to the repository.`,
    inputSchema: {
      type: 'object',
      properties: {
        owner: text('The user or organization that owns the repository.'),
        repo: text('The name of the repository, without its owner.'),
        ...properties,
      },
      required: ['owner', 'repo'],
    },
    annotations: { readOnlyHint },
  })
  return [
    tool(`get ${thing}`, `Gets the details of one ${thing}`, id, true),
    tool(`list ${thing}s`, `Lists the ${thing}s`, { ...filter, ...paging }, true),
    tool(`find ${thing}s`, `Searches the ${thing}s`, { ...query, ...paging }, true),
    tool(`create ${thing}`, `Creates a new ${thing}`, fields),
    tool(`update ${thing}`, `Changes an existing ${thing}`, { ...id, ...fields }),
  ]
}

export const GITHUB = THINGS.flatMap(toolsFor)
