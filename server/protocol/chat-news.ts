// The words with which a notification calls a user to a chat, from the page or by Web Push.
const NEWS = {
  waiting: 'is waiting for you',
  success: 'has finished',
  background: 'has answered, and works on in the background',
  error: 'ran into an error',
  stopped: 'was stopped',
  interrupted: 'was interrupted',
};
export type ChatNews = keyof typeof NEWS;

export const headline = (agentName: string, news: ChatNews): string => `${agentName} ${NEWS[news]}`;
