// The turns that tasks had on each CPU, and how to paint them. timeline.js has the controls.

const UNKNOWN = -1, IDLE = 0;
const OUTSIDE = 'outside the workload';

// A lane has the task and the end of each turn. Task N is tasks[N], and times are in µs.
function decodeTurns(data) {
  const tasks = [null, ...data.tasks.map(task => ({...task, us: 0, turns: 0}))];
  const lanes = data.cpus.map(pairs => {
    const count = pairs.length / 2;
    const lane = {tasks: new Int32Array(count + 1), ends: new Float64Array(count + 1)};
    for (let i = 0, ticks = 0; i < count; i++) {
      const task = tasks[pairs[2 * i]];
      ticks += pairs[2 * i + 1];
      lane.tasks[i] = pairs[2 * i];
      lane.ends[i] = data.from_us + ticks / data.ticks_per_us;
      if (!task) continue;
      task.us += pairs[2 * i + 1] / data.ticks_per_us;
      task.turns++;
    }
    // A CPU's record may end before the others'.
    lane.tasks[count] = UNKNOWN;
    lane.ends[count] = data.until_us;
    const isWhole = count > 0 && data.until_us - lane.ends[count - 1] <= 1 / data.ticks_per_us;
    return isWhole ? {tasks: lane.tasks.subarray(0, count), ends: lane.ends.subarray(0, count)} :
                     lane;
  });
  return {tasks, lanes, from: data.from_us, until: data.until_us};
}

// The index of the turn that holds a time, or else of the nearest.
function turnAt(lane, time) {
  let low = 0, high = lane.ends.length - 1;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (lane.ends[middle] > time)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

function turnOf(turns, cpu, index) {
  const lane = turns.lanes[cpu];
  const from = index > 0 ? lane.ends[index - 1] : turns.from;
  return {cpu, index, from, until: lane.ends[index], task: lane.tasks[index]};
}

function taskTitle(task) {
  return `${task.name ?? '?'} ${task.tid ?? '?'}`;
}

// Tasks by thread or by cgroup, the busiest first. Each group has a colour, and neighbours in that
// order have distant hues. Red is kept for failures, and greys for what is outside the workload.
function groupTasks(tasks, byCgroup) {
  const groups = new Map();
  const groupOf = tasks.map(task => {
    if (!task) return null;
    const cgroup = task.cgroup ?? OUTSIDE, key = byCgroup ? cgroup : task.tid;
    if (!groups.has(key)) groups.set(key, {key, us: 0, turns: 0, cgroups: new Set()});
    const group = groups.get(key);
    group.title = byCgroup ? cgroup : taskTitle(task);
    group.cgroups.add(cgroup);
    group.isWork ||= task.cgroup != null;
    group.us += task.us;
    group.turns += task.turns;
    return group;
  });
  const ranked = [...groups.values()].sort((a, b) => b.us - a.us);
  const counts = [0, 0];
  for (const group of ranked) {
    const rank = counts[+group.isWork]++, hue = 30 + (180 + rank * 103.1) % 270;
    group.rgb = group.isWork ? hslToRgb(hue, 0.62, [0.6, 0.72, 0.52][Math.floor(rank / 3) % 3]) :
                               hslToRgb(hue, 0.1, [0.56, 0.66, 0.48][rank % 3]);
  }
  return {ranked, groupOf};
}

function hslToRgb(hue, saturation, lightness) {
  const reach = saturation * Math.min(lightness, 1 - lightness);
  return [0, 8, 4].map(shift => {
    const k = (shift + hue / 30) % 12;
    return Math.round(255 * (lightness - reach * Math.max(-1, Math.min(k - 3, 9 - k, 1))));
  });
}

// A pixel of an ImageData, as its Uint32Array has it.
function pixelOf(rgb, alpha) {
  return new Uint32Array(Uint8Array.of(...rgb, alpha).buffer)[0];
}

// What each of `width` columns shows of a lane. A column may hold many turns, so it gets the share
// of its time that was busy, and the task with the longest of them. A chosen task always shows, and
// so does a loss.
function sampleLane(lane, start, view, width, isChosen) {
  const busy = new Float32Array(width), best = new Float32Array(width);
  const tasks = new Int32Array(width), scale = width / (view.until - view.from);
  for (let i = turnAt(lane, view.from); i < lane.ends.length; i++) {
    const left = Math.max(((i > 0 ? lane.ends[i - 1] : start) - view.from) * scale, 0);
    const right = Math.min((lane.ends[i] - view.from) * scale, width), task = lane.tasks[i];
    if (left >= width) break;
    if (task === IDLE) continue;
    const bonus = task === UNKNOWN ? 4 : isChosen[task] ? 2 : 0;
    for (let x = Math.floor(left); x < right; x++) {
      const share = Math.min(right, x + 1) - Math.max(left, x);
      busy[x] += share;
      if (share + bonus <= best[x]) continue;
      best[x] = share + bonus;
      tasks[x] = task;
    }
  }
  return {busy, tasks};
}

// Paints the lanes from `first` on into a new ImageData. `style` is in the device's pixels.
function paintLanes(turns, view, style, colours, isChosen) {
  const {width, pitch, height, first, count} = style;
  const image = new ImageData(width, pitch * count), pixels = new Uint32Array(image.data.buffer);
  for (let row = 0; row < count; row++) {
    const {busy, tasks} = sampleLane(turns.lanes[first + row], turns.from, view, width, isChosen);
    for (let x = 0; x < width; x++) {
      const task = tasks[x];
      const filled = task > IDLE ? Math.max(Math.round(busy[x] * height), 1) : 0;
      for (let y = 0; y < height; y++) {
        const isHatch = task === UNKNOWN && (x + y + row * pitch) % 6 < 1;
        pixels[(row * pitch + y) * width + x] = isHatch ? style.hatch :
            task === UNKNOWN                            ? 0 :
            y >= height - filled                        ? colours[task] :
                                                          style.idle;
      }
    }
  }
  return image;
}
