/* An addon for kinds.js. Node-API is stable, so the little that it uses is declared here. */
#include <stddef.h>

typedef void *function(void *env, void *call);

int napi_get_cb_info(void *env, void *call, size_t *count, void **arguments, void **self,
		     void **data);
int napi_call_function(void *env, void *self, void *callee, size_t count, void **arguments,
		       void **result);
int napi_create_function(void *env, const char *name, size_t length, function *body, void *data,
			 void **result);
int napi_set_named_property(void *env, void *object, const char *name, void *value);
void *napi_register_module_v1(void *env, void *exports);

static volatile long sink;

static __attribute__((noinline)) void spin_in_c(void)
{
	for (int i = 0; i < 100000; i++)
		sink++;
}

static void *down(void *env, void *call)
{
	void *callee, *self, *result = NULL;

	spin_in_c();
	napi_get_cb_info(env, call, &(size_t){ 1 }, &callee, &self, NULL);
	napi_call_function(env, self, callee, 0, NULL, &result);
	return result;
}

void *napi_register_module_v1(void *env, void *exports)
{
	void *value;

	napi_create_function(env, NULL, 0, down, NULL, &value);
	napi_set_named_property(env, exports, "down", value);
	return exports;
}
