// The types that the modules' JSDoc shares. /openapi.json describes the answers in full.

/** Where an action was started, and so where its outcome is told. */
interface Place {
  /** Aborts when the operator leaves. */
  signal: AbortSignal;
  report(message: string, failed?: boolean): void;
}

/** What the main area shows for one address. */
interface Page {
  title: string;
  nodes: HTMLElement[];
  /** What it needs of the overview. */
  query?(): Record<string, string>;
  update?(overview: Overview): void;
  markOld?(cause: string): void;
}

interface Bearer {
  name?: string;
  scope: string;
}
interface Status {
  state: 'ok' | 'degraded' | 'down';
  cause?: string;
  detail?: string;
}
interface Units {
  stock: number;
  available: number;
  held: number;
  sold: number;
}
interface Line {
  sku: string;
  quantity: number;
}
interface Amount {
  balance: string;
  amount: number;
}
interface Terms {
  lines?: Line[];
  debits?: Amount[];
  credits?: Amount[];
}

interface Overview {
  at: string;
  status: Status;
  sales: Summary[];
  matches: number;
  total: number;
  sales_in_trouble: number;
  sales_down: number;
  detail?: Detail;
  trouble?: string;
}

interface Summary {
  name: string;
  phase: string;
  status: Status;
  stale: boolean;
  units?: Units;
  health?: { backlog: number; lag_ms: number; rebuilds: number };
}

interface Detail extends Summary {
  at: string;
  sale?: Sale;
  more_items: number;
  by_prefix?: boolean;
  trouble?: string;
  traffic: { outcomes: Record<string, number>; seconds: { unix: number; accepted: number; refused: number; failed: number }[] };
}

interface Sale {
  durability: string;
  paused: boolean;
  shards: number;
  hold?: string;
  per_buyer?: number;
  starts_at?: string;
  ends_at?: string;
  totals: Units & { items: number; holds: number };
  items: Item[];
}

interface Item extends Units {
  sku: string;
  phase: string;
  short?: number;
  starts_at?: string;
  ends_at?: string;
  uses?: Line[];
}

interface Order extends Terms {
  buyer: string;
  id: string;
  state: string;
  revision: number;
  created_at: string;
  expires_at?: string;
  payment_id?: string;
  meta?: object;
  refunded?: Terms & { restocked?: Line[] };
}

interface OrderEvent {
  kind: string;
  at: string;
  refund?: Terms & { refund_id: string };
}

interface LockState {
  name: string;
  holders: Holder[];
  waiters: Holder[];
  more?: number;
}
interface Holder {
  owner: string;
  mode: string;
  expires_after_ms: number;
  permits?: number;
  weight?: number;
  fence?: number;
  released?: boolean;
}

interface Hook {
  name: string;
  behind: number;
  lag_ms: number;
  sales_failing: number;
  failures: HookFailure[];
}
interface HookFailure {
  sale: string;
  failure: string;
  event_id?: string;
}

interface DoctorReport {
  ready: boolean;
  at: string;
  findings: Finding[];
}
interface Finding {
  level: string;
  check: string;
  subject?: string;
  summary: string;
  risk?: string;
  fix?: string;
  at: string;
  took_ms: number;
}

/** TypeScript does not declare it yet. A browser has it if JSON.parse gives a reviver the source text. */
interface JSON {
  rawJSON(text: string): unknown;
}
