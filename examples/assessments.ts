import type { Assessment, Finding } from './api.ts'

/** The demo's records, with made-up vendors. Each demo changes a copy of its own. */
export function createAssessments(): Assessment[] {
  return [
    {
      id: '123',
      title: 'Payroll provider',
      vendor: 'Example Payroll',
      status: 'Needs action',
      score: 58,
      findings: [
        open('admin-mfa', 'Admin accounts have no second factor', 'high'),
        open('backup-restore', 'Backups were never restored in a test', 'medium'),
        open('retention', 'The retention policy is out of date', 'low'),
      ],
    },
    {
      id: '456',
      title: 'Cloud file storage',
      vendor: 'Sample Storage',
      status: 'In review',
      score: 81,
      findings: [
        open('key-rotation', 'Encryption keys are not rotated', 'medium'),
        open('shared-links', 'Shared links never expire', 'low'),
      ],
    },
    {
      id: '789',
      title: 'Support desk',
      vendor: 'Demo Desk',
      status: 'Approved',
      score: 94,
      findings: [open('subprocessors', 'The list of subprocessors is a year old', 'low')],
    },
  ]
}

function open(key: string, title: string, severity: Finding['severity']): Finding {
  return { key, title, severity, resolved: false }
}
