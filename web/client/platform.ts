// Whose habits to follow.
const agent = navigator.userAgent;

export const isApple = /Mac|iPhone|iPad/.test(agent);
export const isWindows = agent.includes('Windows');
export const isAndroid = agent.includes('Android');
