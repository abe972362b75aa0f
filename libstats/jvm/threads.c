#include "threads.h"

#include <pthread.h>
#include <signal.h>

int threads_start(void *(*run)(void *)) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (!error)
        pthread_detach(thread);
    return -error;
}

JNIEnv *threads_enter_java(JavaVM *jvm) {
    /* Named, or it would use up one of the program's "Thread-N". */
    JavaVMAttachArgs arguments = {.version = JNI_VERSION_1_6, .name = "vmctop-setup"};
    JNIEnv *jni;
    return (*jvm)->AttachCurrentThreadAsDaemon(jvm, (void **)&jni, &arguments) == JNI_OK ? jni
                                                                                         : NULL;
}
