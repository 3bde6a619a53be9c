// The zoomable timeline of which task ran on which CPU.

const GUTTER = 58, AXIS_HEIGHT = 40, WAITER_HEIGHT = 20, TALL_PITCH = 24, NARROWEST_US = 2;
const LANES_FONT = '11.5px system-ui, sans-serif';

// With as many digits as tell two times that are `step` apart.
function formatMoment(us, step) {
  return `${(us / 1e6).toFixed(Math.min(Math.max(Math.ceil(6 - Math.log10(step)), 0), 7))} s`;
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find(factor => factor * power >= least);
}

class CpuTimeline {
  constructor(run) {
    const {result, timeline} = run;
    this.turns = decodeTurns(timeline);
    this.waiters = timeline.waiters;
    this.failedAt = result.timeline.failed_us;
    this.marks = [
      {at: this.failedAt, text: 'failed'},
      result.postmortem?.t_us !== this.failedAt &&
          {at: result.postmortem?.t_us, text: 'post-mortem'},
    ].filter(mark => typeof mark.at === 'number');
    this.steps = result.steps ?? [];
    this.view = {from: this.turns.from, until: this.turns.until};
    this.cursor = null;  // a turn
    this.chosen = null;  // the key of a group
    this.tall = this.turns.lanes.length <= 32;

    this.head = html('canvas');
    this.body = html('canvas');
    this.rows = html('div', {class: 'rows'}, this.body);
    this.tip = html('div', {class: 'tip', hidden: ''});
    this.reading = html('p', {class: 'reading', 'aria-live': 'polite'});
    this.range = html('span', {class: 'soft range'});
    this.controls = html('div');
    this.legend = html('div');
    this.node = html(
        'div', {
          class: 'lanes',
          tabindex: 0,
          role: 'application',
          'aria-label': 'Which task ran on which CPU. The arrow keys go from turn to turn.',
          keydown: event => this.onKey(event),
          wheel: event => this.onWheel(event),
          pointerdown: event => this.onPress(event),
          pointermove: event => this.onMove(event),
          pointerup: event => this.onRelease(event),
          pointercancel: () => this.drag = null,
          pointerleave: () => this.tip.hidden = true,
          dblclick: event => this.zoom(event.shiftKey ? 4 : 1 / 4, this.timeAt(event)),
          theme: () => this.draw(),
        },
        this.head, this.rows, this.tip);
    this.rows.addEventListener('scroll', () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.rows);
    this.groupBy(false);
    queueMicrotask(() => this.draw());
  }

  get width() {
    return this.rows.clientWidth - GUTTER;
  }

  get span() {
    return this.view.until - this.view.from;
  }

  get pitch() {
    return this.tall ? TALL_PITCH : Math.max(Math.floor(768 / this.turns.lanes.length), 3);
  }

  xOf(time) {
    return GUTTER + (time - this.view.from) / this.span * this.width;
  }

  timeAt(event) {
    const x = event.clientX - this.node.getBoundingClientRect().left - GUTTER;
    return this.view.from + Math.min(Math.max(x / this.width, 0), 1) * this.span;
  }

  turnUnder(event) {
    const cpu = Math.floor((event.clientY - this.body.getBoundingClientRect().top) / this.pitch);
    const lane = event.clientY >= this.rows.getBoundingClientRect().top && this.turns.lanes[cpu];
    return lane ? turnOf(this.turns, cpu, turnAt(lane, this.timeAt(event))) : null;
  }

  waiterUnder(event) {
    const y = event.clientY - this.head.getBoundingClientRect().top - AXIS_HEIGHT;
    return this.waiters[Math.floor(y / WAITER_HEIGHT)];
  }

  describe(turn) {
    const task = this.turns.tasks[turn.task], length = turn.until - turn.from;
    const who = task ?
        `${taskTitle(task)}, ${task.cgroup == null ? OUTSIDE : `in ${task.cgroup}`}` :
        turn.task === IDLE                         ? 'idle' :
                                                     'not recorded';
    return [
      `CPU ${turn.cpu}: ${who}`, `${formatDuration(length)} from ${formatMoment(turn.from, 1)}`
    ];
  }

  describeWait(waiter) {
    return `${taskTitle(waiter)} waited ${formatDuration(waiter.until_us - waiter.from_us)} ` +
        `for a CPU, last on CPU ${waiter.cpu}`;
  }

  // Changing what is shown

  setView(from, span) {
    const {turns} = this;
    span = Math.min(Math.max(span, NARROWEST_US), turns.until - turns.from);
    from = Math.min(Math.max(from, turns.from), turns.until - span);
    this.view = {from, until: from + span};
    this.draw();
  }

  zoom(factor, around) {
    const {from, until} = this.view, turn = this.cursor;
    const isInView = turn && turn.until > from && turn.from < until;
    around ??= isInView ? (Math.max(turn.from, from) + Math.min(turn.until, until)) / 2 :
                          from + this.span / 2;
    factor = Math.max(factor, NARROWEST_US / this.span);
    this.setView(around - (around - from) * factor, this.span * factor);
  }

  showAll() {
    this.setView(this.turns.from, Infinity);
  }

  showFailure() {
    const span = Math.min(200000, (this.turns.until - this.turns.from) / 4);
    this.setView(this.failedAt - 0.9 * span, span);
  }

  // Goes to where the wait began, and puts the cursor on the task's last turn before that.
  showWait(waiter) {
    let last = null;
    this.turns.lanes.forEach((lane, cpu) => {
      let i = turnAt(lane, waiter.until_us);
      while (i >= 0 && this.turns.tasks[lane.tasks[i]]?.tid !== waiter.tid) i--;
      if (i >= 0 && !(last?.until > lane.ends[i])) last = turnOf(this.turns, cpu, i);
    });
    if (this.byCgroup) this.groupBy(false);
    const span = Math.min(200000, (this.turns.until - this.turns.from) / 4);
    this.choose(waiter.tid);
    this.setView(waiter.from_us - 0.7 * span, span);
    if (last) this.setCursor(last, last.until > this.view.from);
  }

  setCursor(turn, follow) {
    this.cursor = turn;
    show(this.reading, turn && this.describe(turn).join(', for '));
    if (turn && follow) {
      const top = turn.cpu * this.pitch, {rows} = this;
      rows.scrollTop =
          Math.min(Math.max(rows.scrollTop, top + this.pitch - rows.clientHeight), top);
      if (turn.until <= this.view.from) return this.setView(turn.until - this.span / 2, this.span);
      if (turn.from >= this.view.until) return this.setView(turn.from - this.span / 2, this.span);
    }
    this.draw();
  }

  moveCursor(cpus, steps) {
    const {lanes} = this.turns, {from, until} = this.view, turn = this.cursor;
    if (!turn) return this.setCursor(turnOf(this.turns, 0, turnAt(lanes[0], from)), true);
    const cpu = Math.min(Math.max(turn.cpu + cpus, 0), lanes.length - 1);
    const middle = (Math.max(turn.from, from) + Math.min(turn.until, until)) / 2;
    const index = cpu === turn.cpu ? turn.index + steps : turnAt(lanes[cpu], middle);
    this.setCursor(
        turnOf(this.turns, cpu, Math.min(Math.max(index, 0), lanes[cpu].ends.length - 1)), true);
  }

  choose(key) {
    this.chosen = key;
    this.isChosen = this.groups.groupOf.map(group => group != null && group.key === key);
    this.colours = Uint32Array.from(
        this.groups.groupOf,
        (group, task) =>
            group ? pixelOf(group.rgb, key == null || this.isChosen[task] ? 255 : 60) : 0);
    for (const button of this.legend.querySelectorAll('td button'))
      button.setAttribute('aria-current', String(button.dataset.key === String(key)));
    this.draw();
  }

  toggle(group) {
    this.choose(group && group.key !== this.chosen ? group.key : null);
  }

  groupBy(byCgroup) {
    this.byCgroup = byCgroup;
    this.groups = groupTasks(this.turns.tasks, byCgroup);
    this.showControls();
    this.showLegend();
    this.choose(null);
  }

  // Input

  onKey(event) {
    const pan = sign => this.setView(this.view.from + sign * this.span / 4, this.span);
    const sideways = sign => event.shiftKey ? pan(sign) : this.moveCursor(0, sign);
    const action = {
      '+': () => this.zoom(1 / 2),
      '=': () => this.zoom(1 / 2),
      'w': () => this.zoom(1 / 2),
      '-': () => this.zoom(2),
      's': () => this.zoom(2),
      'a': () => pan(-1),
      'd': () => pan(1),
      '0': () => this.showAll(),
      'ArrowLeft': () => sideways(-1),
      'ArrowRight': () => sideways(1),
      'ArrowUp': () => this.moveCursor(-1, 0),
      'ArrowDown': () => this.moveCursor(1, 0),
      'PageUp': () => this.moveCursor(-16, 0),
      'PageDown': () => this.moveCursor(16, 0),
      'Enter': () => this.toggle(this.groups.groupOf[this.cursor?.task]),
      'Escape': () => [this.choose(null), this.setCursor(null)],
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  // A plain wheel is left to scroll the page and the rows.
  onWheel(event) {
    const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey)
      this.zoom(2 ** (Math.min(Math.max(event.deltaY, -100), 100) / 100), this.timeAt(event));
    else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      this.setView(this.view.from + sideways / this.width * this.span, this.span);
    else
      return;
    event.preventDefault();
  }

  onPress(event) {
    if (event.button !== 0 || event.target === this.rows) return;
    const selects = event.shiftKey || this.span >= this.turns.until - this.turns.from;
    this.drag = {x: event.clientX, time: this.timeAt(event), from: this.view.from, selects};
    if (event.isTrusted) this.node.setPointerCapture(event.pointerId);
  }

  onMove(event) {
    const {drag, tip} = this;
    if (drag && (drag.moved ||= Math.abs(event.clientX - drag.x) > 3)) {
      tip.hidden = true;
      drag.to = this.timeAt(event);
      if (drag.selects) return this.draw();
      return this.setView(drag.from - (event.clientX - drag.x) / this.width * this.span, this.span);
    }
    const turn = this.turnUnder(event), waiter = !turn && this.waiterUnder(event);
    const box = this.node.getBoundingClientRect(), x = event.clientX - box.left;
    tip.hidden = !turn && !waiter;
    show(tip, turn ? this.describe(turn).join('\n') : waiter && this.describeWait(waiter));
    tip.style.top = `${event.clientY - box.top + 16}px`;
    tip.style.left = x < box.width / 2 ? `${x + 12}px` : '';
    tip.style.right = x < box.width / 2 ? '' : `${box.width - x + 12}px`;
  }

  onRelease(event) {
    const {drag} = this, turn = this.turnUnder(event), waiter = this.waiterUnder(event);
    this.drag = null;
    if (drag?.moved && drag.selects) {
      this.setView(Math.min(drag.time, drag.to), Math.abs(drag.to - drag.time));
    } else if (drag && !drag.moved && turn) {
      this.toggle(this.groups.groupOf[turn.task]);
      this.setCursor(turn);
    } else if (drag && !drag.moved && waiter) {
      this.showWait(waiter);
    }
  }

  // Drawing

  showControls() {
    const focused = [...this.controls.querySelectorAll('button')].indexOf(document.activeElement);
    const button = (text, click, label) => html('button', {click, 'aria-label': label}, text);
    const flipRows = () => {
      this.tall = !this.tall;
      this.showControls();
      this.draw();
    };
    show(
        this.controls,
        row(button('+', () => this.zoom(1 / 2), 'Zoom in'),
            button('−', () => this.zoom(2), 'Zoom out'), button('Whole', () => this.showAll()),
            this.failedAt >= this.turns.from && this.failedAt <= this.turns.until + 1 &&
                button('Failure', () => this.showFailure()),
            this.waiters.map(
                waiter => button(`Wait of ${taskTitle(waiter)}`, () => this.showWait(waiter))),
            this.range, html('span', {class: 'spacer'}),
            toggleButton('By task', !this.byCgroup, () => this.groupBy(false)),
            toggleButton('By cgroup', this.byCgroup, () => this.groupBy(true)),
            this.turns.lanes.length > 32 && toggleButton('Tall rows', this.tall, flipRows)));
    this.controls.querySelectorAll('button')[focused]?.focus();
  }

  showLegend() {
    const cgroupsOf = group => [...group.cgroups].join(', ');
    const name = group => html(
        'button', {
          class: 'bare',
          'data-key': group.key,
          'aria-current': String(group.key === this.chosen),
          click: () => this.toggle(group)
        },
        html('span', {class: 'swatch', style: `background: rgb(${group.rgb})`}), group.title);
    const columns = [
      {title: this.byCgroup ? 'cgroup' : 'task', key: group => group.title, cell: name},
      !this.byCgroup && {title: 'cgroup', key: cgroupsOf, cell: cgroupsOf},
      numberColumn('on a CPU', group => group.us, formatDuration),
      numberColumn('turns', group => group.turns, formatNumber),
    ].filter(Boolean);
    const list = html('div'), {ranked} = this.groups;
    const find = query => show(
        list,
        table(
            columns, ranked.filter(group => matches(`${group.title} ${cgroupsOf(group)}`, query))));
    find('');
    show(
        this.legend,
        folded(
            {open: this.legend.firstChild?.open ?? ranked.length <= 12},
            plural(ranked.length, this.byCgroup ? 'cgroup' : 'task'),
            () => [row(searchBox('Find a task or a cgroup', '', find)), list]));
  }

  // Clears a canvas, and gives a pen that counts in the page's pixels.
  penFor(canvas, height) {
    const ratio = this.ratio, width = this.rows.clientWidth;
    Object.assign(canvas, {width: width * ratio, height: height * ratio});
    Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
    const pen = canvas.getContext('2d');
    pen.scale(ratio, ratio);
    return Object.assign(pen, {font: LANES_FONT, textBaseline: 'middle'});
  }

  // Fills the part of a stretch of time that is in view. Gives its left edge and its width.
  fillSpan(pen, from, until, top, height) {
    const left = Math.max(this.xOf(from), GUTTER);
    const width = Math.min(this.xOf(until), GUTTER + this.width) - left;
    if (width >= 0)
      pen.fillRect(Math.min(left, GUTTER + this.width - 2), top, Math.max(width, 2), height);
    return [left, width];
  }

  drawHead(colour) {
    const height = AXIS_HEIGHT + this.waiters.length * WAITER_HEIGHT;
    const pen = this.penFor(this.head, height), step = roundStep(this.span * 110 / this.width);
    pen.fillStyle = colour('soft');
    for (let n = Math.ceil(this.view.from / step); n * step <= this.view.until; n++) {
      pen.fillRect(this.xOf(n * step), 22, 1, 15);
      pen.fillText(formatMoment(n * step, step), this.xOf(n * step) + 4, 29);
    }
    for (const {t_us} of this.steps) this.fillSpan(pen, t_us, t_us, 15, 6);
    this.waiters.forEach((waiter, i) => {
      const top = AXIS_HEIGHT + i * WAITER_HEIGHT, text = visible(this.describeWait(waiter));
      pen.fillStyle = colour('fail');
      pen.fillText('waiting', 0, top + 9);
      const [left, width] = this.fillSpan(pen, waiter.from_us, waiter.until_us, top, 17);
      const room = pen.measureText(text).width + 12, fits = width > room;
      if (fits) pen.fillStyle = colour('card');
      const before = Math.min(left, GUTTER + this.width) - room;
      pen.fillText(
          text,
          6 +
              (fits                ? left :
                   before > GUTTER ? before :
                                     left + Math.max(width, 0)),
          top + 9);
    });
    pen.fillStyle = colour('fail');
    pen.font = `600 ${LANES_FONT}`;
    let taken = Infinity;
    for (const {at, text} of this.marks) {
      const [left, width] = this.fillSpan(pen, at, at, 0, height);
      const room = pen.measureText(text).width + 6;
      if (width < 0) continue;
      taken = Math.abs(left - taken) < 2 * room ? taken - room :
          left - room > 0                       ? left - room :
                                                  left + 6;
      pen.fillText(text, taken, 8);
    }
  }

  drawLabels(pen, cpu) {
    const lane = this.turns.lanes[cpu], y = cpu * this.pitch + this.pitch / 2 - 1;
    const least = 36 * this.span / this.width;
    for (let i = turnAt(lane, this.view.from); i < lane.ends.length; i++) {
      const from = Math.max(i > 0 ? lane.ends[i - 1] : 0, this.view.from);
      if (from >= this.view.until) break;
      const length = Math.min(lane.ends[i], this.view.until) - from, task = lane.tasks[i];
      if (length < least || task <= IDLE || (this.chosen != null && !this.isChosen[task])) continue;
      const {title} = this.groups.groupOf[task], room = length / this.span * this.width - 6;
      const text = [title, !this.byCgroup && String(this.turns.tasks[task].tid)].find(
          text => text && pen.measureText(visible(text)).width < room);
      if (text) pen.fillText(visible(text), this.xOf(from) + 4, y);
    }
  }

  drawLanes(colour) {
    const {pitch, ratio, turns, rows} = this, height = turns.lanes.length * pitch;
    const pen = this.penFor(this.body, height), gap = pitch > 8 ? 2 : pitch > 3 ? 1 : 0;
    const first = Math.floor(rows.scrollTop / pitch);
    const count = Math.min(Math.ceil(rows.clientHeight / pitch) + 1, turns.lanes.length - first);
    const pixel = name =>
        pixelOf(colour(name).match(/\w\w/g).map(digits => parseInt(digits, 16)), 255);
    const style = {
      width: this.width * ratio,
      pitch: pitch * ratio,
      height: (pitch - gap) * ratio,
      first,
      count,
      idle: pixel('sunk'),
      hatch: pixel('soft'),
    };
    pen.putImageData(
        paintLanes(turns, this.view, style, this.colours, this.isChosen), GUTTER * ratio,
        first * pitch * ratio);
    const every = 2 ** Math.max(Math.ceil(Math.log2(14 / pitch)), 0);
    for (let cpu = first; cpu < first + count; cpu++) {
      pen.fillStyle = colour('soft');
      if (cpu % every === 0)
        pen.fillText(`CPU ${cpu}`, 0, cpu * pitch + Math.max(pitch / 2 - 1, 6));
      pen.fillStyle = '#10141a';
      if (pitch >= 16) this.drawLabels(pen, cpu);
    }

    pen.fillStyle = colour('fail');
    for (const {from_us, until_us, cpu} of this.waiters)
      this.fillSpan(pen, from_us, until_us, (cpu + 1) * pitch - 2, 2);
    for (const {at} of this.marks) this.fillSpan(pen, at, at, 0, height);
    if (this.drag?.selects && this.drag.moved) {
      const {time, to} = this.drag;
      pen.fillStyle = `${colour('link')}40`;
      this.fillSpan(pen, Math.min(time, to), Math.max(time, to), 0, height);
    }
    if (this.cursor) {
      const {from, until, cpu} = this.cursor;
      pen.fillStyle = 'transparent';
      const [left, width] = this.fillSpan(pen, from, until, 0, 0);
      Object.assign(pen, {strokeStyle: colour('text'), lineWidth: 2});
      if (width >= 0) pen.strokeRect(left, cpu * pitch, Math.max(width, 1), pitch - gap);
    }
  }

  draw() {
    if (!(this.width > 0)) return;
    const theme = getComputedStyle(this.node);
    const colour = name => theme.getPropertyValue(`--${name}`).trim();
    this.ratio = Math.min(Math.round(devicePixelRatio) || 1, 2);
    this.body.style.height = `${this.turns.lanes.length * this.pitch}px`;
    this.drawLanes(colour);
    this.drawHead(colour);
    show(
        this.range,
        `${formatDuration(this.span)} from ${formatMoment(this.view.from, this.span / 100)}`);
  }
}

function timelineCard(run) {
  if (!run.timeline) return null;
  const timeline = new CpuTimeline(run), {lost} = run.result.timeline, {left_out} = run.timeline;
  const key = (name, text) => html('span', null, html('span', {class: `swatch ${name}`}), text);
  const note = (...text) => html('p', {class: 'soft'}, text);
  return card(
      'timeline', 'Which task ran on which CPU', timeline.controls, timeline.node, timeline.reading,
      html(
          'div', {class: 'row legend soft'}, key('idle', 'idle or offline'),
          key('unknown', 'not recorded'), timeline.waiters.length > 0 && key('wait', 'waiting'),
          'Tasks outside the workload are grey. Where turns are too short to draw, a bar\'s ' +
              'height is the share of the time that the CPU was busy.'),
      note(
          'Drag to zoom in and then to pan, or use Ctrl and the wheel. Click a turn to pick out ' +
          'its task. Keys: + − 0 zoom, A D pan, the arrows go from turn to turn, Enter picks out.'),
      lost > 0 && note(`${plural(lost, 'turn')} had been overwritten in the guest.`),
      left_out > 0 &&
          note(`This is part of the run. timeline.jsonl has ${formatNumber(left_out)} more turns.`),
      timeline.legend);
}
