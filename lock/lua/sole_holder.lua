-- The record of a lock that has one holder and no waiter: a stamp, then the
-- holder's claim, which is "permits lease_ms ticket owner". Tabs separate the values.
return {
  STAMP = '1L\t%d\t%d\t', -- fence, renewed_ms
  RECORD = '1L\t%d\t%d\t%d\t%d\t%s\t%s',
  PATTERN = '^1L\t(%d+)\t(%d+)\t(%d+)\t(%d+)\t([^\t]*)\t(.+)$',
}
