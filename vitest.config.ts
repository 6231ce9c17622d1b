import { defineConfig } from 'vitest/config'

/** The longest files, which must start early, and those whose chat clients outlive their tests. */
const APART = ['test/{package,simulation,load,widget}/*.test.ts']
const BROWSER = ['test/{e2e,front-ends}/*.test.ts']

export default defineConfig({
  test: {
    projects: [
      { test: { name: 'apart', include: APART } },
      // These take turns in a process, which spares each a second or two of imports.
      {
        test: {
          name: 'shared',
          include: ['test/**/*.test.ts'],
          exclude: [...APART, ...BROWSER],
          isolate: false,
        },
      },
      // A busy machine can reorder a browser's tasks. Outside CI, such a race fails, to be mended.
      {
        test: { name: 'browser', include: BROWSER, isolate: false, retry: process.env.CI ? 1 : 0 },
      },
    ],
    globalSetup: 'test/support/global-setup.ts',
    setupFiles: 'test/support/file-setup.ts',
    // Tests mostly wait for workerd, so two files at a time suit even two cores.
    maxWorkers: 2,
    testTimeout: 30_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 5000, interval: 20 } },
  },
})
