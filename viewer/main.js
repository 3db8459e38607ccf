// Starts the page.
import { Colors } from './colors.js';
import { connectControls } from './controls.js';
import { byId } from './dom.js';
import { Flame } from './flame.js';
import { FunctionTable, Neighbours } from './functions.js';
import { showHeading } from './heading.js';
import { Profile } from './profile.js';
import { State } from './state.js';
import { Timeline } from './timeline.js';

function start() {
  const profile = new Profile(JSON.parse(byId('profile').textContent ?? ''));
  byId('profile').remove();
  const state = new State(profile, matchMedia('(prefers-color-scheme: dark)').matches);
  const colors = new Colors(profile, state.now.slice);
  byId('page').hidden = false;
  byId('notice').hidden = true;
  showHeading(profile);
  // The theme comes first, since the canvases take their colours from it.
  connectControls(state);
  new Timeline(state);
  new Flame(state, colors);
  new FunctionTable(state, colors);
  new Neighbours(state);
  byId('flame').focus({ preventScroll: true });
}

try {
  start();
} catch (error) {
  byId('page').hidden = true;
  byId('notice').hidden = false;
  byId('notice').textContent = `The profile cannot be shown. Was the file cut short? ${error}`;
  throw error;
}
