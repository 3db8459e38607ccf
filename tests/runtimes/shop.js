// Spends its time in shop, checkout and total.
'use strict';

function total(count) {
  let result = 0;
  for (let price = 0; price < count; price++) result += price % 7;
  return result;
}

function checkout() {
  return total(2000000) + 1;
}

function shop() {
  let sum = 0;
  while (process.cpuUsage().user < 3e6) sum += checkout();
  return sum;
}

shop();
