// What was recorded, and how far the recording can be trusted.
import { byId, element } from './dom.js';
import { asDuration, asShare, counted, grouped } from './figures.js';

/** @import { Profile, Quality } from './profile.js' */

/** A smaller share of cut stacks or of unsampled time is shown, but not as a warning. */
const TOLERABLE = 0.05;

/** @param {Quality} quality */
function stackCount(quality) {
  return quality.truncated.reduce((sum, { count }) => sum + count, quality.whole);
}

/**
 * @param {Quality} quality
 * @returns {[text: string, isBad: boolean][]}
 */
function qualityChips(quality) {
  const { whole, lost, cpuTime, unsampledTime, notes } = quality;
  const stacks = stackCount(quality);
  const fallbacks = notes.filter((note) => note.fallback).length;
  const warnings = notes.length - fallbacks;
  /** @type {[shown: unknown, text: string, isBad: boolean][]} */
  const chips = [
    [stacks, `${asShare(whole, stacks)} whole stacks`, stacks - whole > TOLERABLE * stacks],
    [true, `${grouped(lost)} lost`, lost > 0],
    [cpuTime, `${asShare(unsampledTime, cpuTime)} not sampled`,
      unsampledTime > TOLERABLE * cpuTime],
    [fallbacks, counted(fallbacks, 'fallback'), false],
    [warnings, counted(warnings, 'warning'), true],
  ];
  return chips.filter(([shown]) => shown).map(([, text, isBad]) => [text, isBad]);
}

/**
 * @param {Profile} profile
 * @returns {[label: string, lines: unknown[]][]} A line that is not text is left out.
 */
function recordingFacts({ run, quality, views }) {
  const { whole, guessedFrames, undecodable, notes } = quality;
  const { cpuTime, unsampledTime, unknownWaitTime } = quality;
  const stacks = stackCount(quality);
  return [
    ['Target', [run.target]],
    ['Started', [run.startedMs && new Date(run.startedMs).toUTCString()]],
    ['Duration', [run.duration && asDuration(run.duration)]],
    ['System', [run.kernel && `Linux ${run.kernel} ${run.machine}`]],
    ['Recorder', [run.recorder]],
    ['Events', views.filter((view) => view.kind === 'cpu').map(({ eventName, frequency }) =>
      eventName + (frequency ? ` at ${grouped(frequency)} Hz` : ''))],
    ['Whole stacks',
      [stacks && `${asShare(whole, stacks)} (${grouped(whole)} of ${grouped(stacks)})`]],
    ['Truncated', quality.truncated.map(({ count, reason }) => `${grouped(count)}: ${reason}`)],
    ['Guessed',
      [guessedFrames && `${counted(guessedFrames, 'frame')}, found without an unwind table`]],
    ['Lost records', [grouped(quality.lost),
      undecodable && `${grouped(undecodable)} more could not be decoded`]],
    ['Not sampled',
      [cpuTime && `${asDuration(unsampledTime)} of ${asDuration(cpuTime)} of CPU time`]],
    ['Unknown waits',
      [unknownWaitTime && `${asDuration(unknownWaitTime)}, whose stacks were not caught`]],
    ['Fallbacks', notes.map((note) => note.fallback && note.text)],
    ['Warnings', notes.map((note) => !note.fallback && note.text)],
  ];
}

/** @param {Profile} profile */
export function showHeading(profile) {
  const { target, duration } = profile.run;
  document.title = target ? `${target} – Ringtail` : 'Ringtail';
  byId('target').textContent = byId('target').title = target || 'Profile';
  byId('duration').textContent = duration ? asDuration(duration) : '';
  byId('quality').append(...qualityChips(profile.quality).map(([text, isBad]) =>
    element('span', isBad ? 'chip bad' : 'chip', text)));
  for (const [label, lines] of recordingFacts(profile)) {
    const texts = lines.filter((line) => line && typeof line === 'string').map(String);
    if (!texts.length) continue;
    byId('facts').append(element('dt', '', label), ...texts.map((text) => element('dd', '', text)));
  }
}
