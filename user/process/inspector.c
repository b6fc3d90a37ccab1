#include "process/inspector.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/priority.h"
#include "base/task.h"
#include "base/usage.h"
#include "files/child.h"

#define PATIENCE_MS 250	 /* with a child that sleeps, */
#define DEADLINE_MS 3000 /* and with one that keeps moving */
/* It has our privileges, and keeps nothing that would be dear to lose. But a start takes 2 ms. */
#define FIRST_IDLE_NS	(3 * NS_PER_S)
#define LONGEST_IDLE_NS (48 * NS_PER_S)

/* A process that has not answered is left alone for so long, and twice as long each time. */
#define FIRST_PAUSE_NS NS_PER_S
/*
 * However many targets stall or are slow, one kind of inspection may waste only one part in
 * WASTE_RATIO of the time, after a first WASTE_AT_ONCE_NS, and may leave only so many children
 * stuck.
 */
#define WASTE_RATIO	 4
#define WASTE_AT_ONCE_NS (2 * NS_PER_S)
#define MAX_STUCK	 16

struct pause {
	u32 pid, kind;
	u64 length_ns, until_ns;
};

struct question {
	struct inspection inspection;
	u32 pid;
	byte_vec *bytes;
	int fd, error_number;
	bool has_slept;
};

/* A short-lived process must be reached before it exits, however busy the machine is. */
static void prepare_thread(struct job *job)
{
	(void)job;
	prefer_short_slices();
}

void inspector_init(struct inspector *inspector, int wake_fd)
{
	struct job first = { prepare_thread, job_free };

	*inspector = (struct inspector){ .jobs = jobs_create(1, wake_fd),
					 .idle_ns = FIRST_IDLE_NS,
					 .pauses = TABLE_OF(struct pause, length_ns) };
	jobs_submit(inspector->jobs, must_memdup(&first, sizeof(first)));
}

void inspector_deinit(struct inspector *inspector)
{
	jobs_destroy(inspector->jobs);
	inspector_stop(inspector);
	table_deinit(&inspector->pauses);
	for (int kind = 0; kind < INSPECTION_KINDS; kind++)
		vec_deinit(&inspector->accounts[kind].stuck);
}

void inspector_stop(struct inspector *inspector)
{
	pid_t pid = inspector->pid;

	if (!pid)
		return;
	inspector->peak_rss = inspector_peak_rss(inspector);
	inspector->pid = 0;
	close(inspector->socket);
	inspector->ended_cpu_ns += child_end(pid);
}

struct dismissal {
	struct job job;
	struct inspector *inspector;
};

static void run_dismissal(struct job *job)
{
	inspector_stop(container_of(job, struct dismissal, job)->inspector);
}

void inspector_dismiss_if_idle(struct inspector *inspector, u64 now)
{
	struct dismissal dismissal = { { run_dismissal, job_free }, inspector };
	u64 asked_ns = inspector->asked_ns;

	if (!asked_ns || now < asked_ns + inspector->idle_ns)
		return;
	inspector->idle_ns = MIN(4 * inspector->idle_ns, LONGEST_IDLE_NS);
	inspector->asked_ns = 0;
	jobs_submit(inspector->jobs, must_memdup(&dismissal, sizeof(dismissal)));
}

u64 inspector_cpu_ns(const struct inspector *inspector)
{
	pid_t pid = inspector->pid;

	return inspector->ended_cpu_ns + (pid ? child_cpu_ns(pid) : 0);
}

u64 inspector_peak_rss(const struct inspector *inspector)
{
	u64 peak = inspector->peak_rss, present = present_rss(inspector->pid);

	return MAX(peak, present);
}

static void forget_the_gone(struct inspector *inspector, u32_vec *stuck)
{
	for (size_t i = stuck->len; i-- > 0;)
		if (!task_lives(stuck->items[i], UNTIL_REAPED))
			stuck->items[i] = stuck->items[--stuck->len];
	for (u32 i = inspector->pauses.len; i-- > 0;) {
		struct pause pause = *(struct pause *)table_at(&inspector->pauses, i);

		if (!task_lives(pause.pid, UNTIL_REAPED))
			table_remove(&inspector->pauses, &pause);
	}
}

static void charge(struct stall_account *account, u64 wasted_ns)
{
	u64 began_ns = monotonic_ns() - wasted_ns;

	account->paid_off_ns = MAX(account->paid_off_ns, began_ns) + WASTE_RATIO * wasted_ns;
}

static bool is_overdrawn(const struct stall_account *account)
{
	return account->paid_off_ns > monotonic_ns() + WASTE_RATIO * WASTE_AT_ONCE_NS;
}

static bool may_ask(struct inspector *inspector, const struct question *question)
{
	struct stall_account *account = &inspector->accounts[question->inspection.kind];
	const struct pause key = { question->pid, question->inspection.kind }, *pause;

	if (account->stuck.len >= MAX_STUCK)
		forget_the_gone(inspector, &account->stuck);
	pause = table_find(&inspector->pauses, &key);
	return (!pause || monotonic_ns() >= pause->until_ns) && account->stuck.len < MAX_STUCK &&
	       !is_overdrawn(account);
}

static void note_stall(struct inspector *inspector, const struct question *question, pid_t child)
{
	struct stall_account *account = &inspector->accounts[question->inspection.kind];
	struct pause key = { question->pid, question->inspection.kind }, *pause;

	vec_push(&account->stuck, child);
	forget_the_gone(inspector, &account->stuck);
	pause = table_insert(&inspector->pauses, &key, NULL);
	pause->length_ns = MAX(2 * pause->length_ns, FIRST_PAUSE_NS);
	pause->until_ns = monotonic_ns() + pause->length_ns;
	if (inspector->warned)
		log_verbose("the memory of pid %u does not answer", question->pid);
	else
		log_warning(
			"the memory of pid %u does not answer, so its stacks may be incomplete; "
			"check the file systems and the swap that it uses",
			question->pid);
	inspector->warned = true;
}

/* Both return 0, or the errno with which the child is given up. */
static int await(struct watchdog *watchdog)
{
	enum watchdog_result result = watchdog_wait(watchdog, POLLIN);

	if (result == WATCHDOG_READY)
		return 0;
	return result == WATCHDOG_STOPPED ? ECANCELED : ETIMEDOUT;
}

static int receive_reply(struct watchdog *watchdog, struct question *question)
{
	struct inspection_reply reply = { .size = UINT32_MAX };
	int failure = await(watchdog);

	if (failure)
		return failure;
	question->fd = receive_with_fd(watchdog->socket, &reply, sizeof(reply), MSG_DONTWAIT);
	if (reply.size > LARGEST_INSPECTION)
		return ECANCELED;
	question->error_number = (int)reply.error_number;
	question->has_slept = reply.has_slept;
	for (byte_vec *bytes = question->bytes; reply.size && bytes->len < reply.size;) {
		ssize_t got;

		failure = await(watchdog);
		if (failure)
			return failure;
		got = recv(watchdog->socket, vec_reserve(bytes, reply.size) + bytes->len,
			   reply.size - bytes->len, MSG_DONTWAIT);
		if (got <= 0)
			return ECANCELED;
		bytes->len += got;
	}
	return 0;
}

/* False if the child is lost, and with it the questions that it had not come to. */
static bool take_answer(struct inspector *inspector, struct question *question)
{
	struct stall_account *account = &inspector->accounts[question->inspection.kind];
	struct watchdog watchdog = { inspector->pid, inspector->socket, DEADLINE_MS, PATIENCE_MS,
				     true };
	int failure = receive_reply(&watchdog, question);

	if (failure == ETIMEDOUT || question->has_slept)
		charge(account, watchdog.waited_ns);
	if (!failure && !is_overdrawn(account))
		return true;
	if (failure)
		question->error_number = failure;
	if (failure && question->bytes)
		question->bytes->len = 0;
	inspector_stop(inspector);
	if (failure != ECANCELED)
		note_stall(inspector, question, watchdog.pid);
	return false;
}

static bool send_to_child(struct inspector *inspector, const void *data, size_t size)
{
	/* One that died between questions is no target's fault. */
	if (inspector->pid && poll(&(struct pollfd){ inspector->socket, POLLIN }, 1, 0) > 0)
		inspector_stop(inspector);
	if (!inspector->pid)
		inspector->pid = child_start(INSPECTOR_NAME, SOCK_STREAM, &inspector->socket);
	inspector->asked_ns = monotonic_ns();
	return inspector->pid && send(inspector->socket, data, size, MSG_NOSIGNAL) == (ssize_t)size;
}

/* Settles the first question at least, and returns how many. */
static size_t ask_some(struct inspector *inspector, struct question *questions, size_t count)
{
	struct inspection batch[INSPECTOR_BATCH];
	size_t sent = 0, settled = 0;

	for (; sent < MIN(count, INSPECTOR_BATCH) && may_ask(inspector, &questions[sent]); sent++)
		batch[sent] = questions[sent].inspection;
	if (!sent || !send_to_child(inspector, batch, sent * sizeof(*batch))) {
		questions->error_number = sent ? errno : ETIMEDOUT;
		return 1;
	}
	while (settled < sent && take_answer(inspector, &questions[settled++]))
		continue;
	return settled;
}

static void ask_all(struct inspector *inspector, struct question *questions, size_t count)
{
	for (size_t settled = 0; settled < count;)
		settled += ask_some(inspector, questions + settled, count - settled);
}

void inspect_memory(struct inspector *inspector, struct memory_read *reads, size_t count)
{
	AUTO_FREE struct question *questions = must_calloc(count, sizeof(*questions));

	for (size_t i = 0; i < count; i++) {
		const struct memory_read *read = &reads[i];

		read->bytes->len = 0;
		questions[i] = (struct question){
			{ INSPECT_MEMORY, read->thread.tid, read->address, read->size },
			read->thread.pid,
			read->bytes,
		};
	}
	ask_all(inspector, questions, count);
	for (size_t i = 0; i < count; i++)
		reads[i].error_number = questions[i].error_number;
}

static struct question proc_question(enum inspection_kind kind, struct thread_id thread,
				     const char *name, byte_vec *bytes)
{
	struct question question = { { kind, thread.tid }, thread.pid, bytes, -1 };

	snprintf(question.inspection.name, sizeof(question.inspection.name), "%s", name);
	return question;
}

static struct question ask_proc(struct inspector *inspector, enum inspection_kind kind,
				struct thread_id thread, const char *name, byte_vec *bytes)
{
	struct question question = proc_question(kind, thread, name, bytes);

	/* Asking about the dead would only make us later for the living. */
	if (!task_lives(thread.pid, UNTIL_REAPED))
		question.error_number = ENOENT;
	else
		ask_some(inspector, &question, 1);
	errno = question.error_number;
	return question;
}

bool inspect_file(struct inspector *inspector, struct thread_id thread, const char *name,
		  byte_vec *text)
{
	text->len = 0;
	return !ask_proc(inspector, INSPECT_FILE, thread, name, text).error_number;
}

int inspect_link(struct inspector *inspector, struct thread_id thread, const char *name)
{
	return ask_proc(inspector, INSPECT_LINK, thread, name, NULL).fd;
}

void inspect_links(struct inspector *inspector, const struct link_read *reads, size_t count)
{
	AUTO_FREE struct question *questions = must_calloc(count, sizeof(*questions));

	for (size_t i = 0; i < count; i++)
		questions[i] = proc_question(INSPECT_LINK, reads[i].thread, reads[i].name, NULL);
	ask_all(inspector, questions, count);
	for (size_t i = 0; i < count; i++)
		*reads[i].fd = questions[i].fd;
}
