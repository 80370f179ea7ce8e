import { get } from './api.js';
import { openBoard } from './board.js';
import { $ } from './dom.js';
import { poll } from './poll.js';
import { askToken, checkToken, scope } from './session.js';
import { showHealth, showState } from './status.js';

const REFRESH_MS = 1000;

/** Follows the server until it refuses the token, or changes its scope. */
function start() {
  const session = new AbortController();
  /** @type {ReturnType<typeof openBoard> | undefined} */
  let board;
  /** @type {string | undefined} */
  let boardScope;
  let isAnswering = true;

  /** @param {string} word @param {string} cause */
  function lose(word, cause) {
    isAnswering = false;
    showState(word, `The figures are not current: ${cause}.`, word !== 'slow');
    board?.markOld(cause);
  }

  const overview = poll(session.signal, {
    everyMs: REFRESH_MS,
    /** @returns {Promise<Overview | undefined>} */
    async read(signal) {
      await checkToken(signal);
      return board && scope() === boardScope ? get('v1/overview', board.query(), signal) : undefined;
    },
    show(answer) {
      isAnswering = true;
      if (answer) {
        showHealth(answer);
        board?.update(answer);
      } else if (board) {
        session.abort();
        start();
      } else {
        $('sign-in').hidden = true;
        showState('connecting');
        boardScope = scope();
        board = openBoard(session.signal, overview);
      }
    },
    fail(problem) {
      const isRefused = problem.code === 'unauthorized' || problem.code === 'forbidden';
      if (!isRefused) return lose(problem.code === 'overloaded' ? 'overloaded' : 'offline', problem.message);
      session.abort();
      showState('signed_out');
      askToken(problem, start);
    },
    slow: () => isAnswering && lose('slow', 'the server is slow to answer'),
  });
}

$('skip-list').onclick = () => $('page').focus();
// The header grows with the banner, and what sticks below it must follow.
const stuckHeight = () => $('top').offsetHeight || $('banner').offsetHeight;
const observer = new ResizeObserver(() => document.documentElement.style.setProperty('--top', `${stuckHeight()}px`));
for (const id of ['top', 'banner']) observer.observe($(id));
start();
