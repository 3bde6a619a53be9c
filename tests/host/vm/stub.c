/* The test plays QEMU, with its answers written ahead. */
#include "host/vm/qemu/stub.h"

#include "tests/support/test.h"

#include <sys/socket.h>
#include <unistd.h>

static Stub *connect_stub(int *qemu)
{
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    *qemu = ends[1];
    return stub_new(ends[0]);
}

static void answer(int qemu, const char *text)
{
    ck_assert_int_eq(write(qemu, text, strlen(text)), strlen(text));
}

static char *heard(int qemu)
{
    char text[256] = "";
    ck_assert_int_gt(recv(qemu, text, sizeof text - 1, MSG_DONTWAIT), 0);
    return test_format("%s", text);
}

TEST(sets_and_removes_watchpoints)
{
    int qemu;
    g_autoptr(Stub) stub = connect_stub(&qemu);
    answer(qemu, "$T02thread:01;#04+$OK#9a+$E22#a9+$OK#9a");
    ck_assert(stub_watch(stub, virt(0xffff0010), 4, NULL));
    ck_assert_str_eq(heard(qemu), "$Z2,ffff0010,4#71");

    g_autoptr(GError) error = NULL;
    ck_assert(!stub_watch(stub, virt(0x20), 8, &error));
    assert_contains(error->message, "refuses to set a watchpoint at 0x20");
    heard(qemu);
    ck_assert(stub_unwatch(stub, virt(0x20), NULL) && stub_is_watching(stub));
    ck_assert(stub_unwatch(stub, virt(0), NULL) && !stub_is_watching(stub));
    ck_assert_str_eq(heard(qemu), "$z2,ffff0010,4#91");
}

TEST(a_word_that_is_watched_twice_stays_watched_until_both_are_done)
{
    int qemu;
    g_autoptr(Stub) stub = connect_stub(&qemu);
    answer(qemu, "+$OK#9a+$OK#9a");
    for (guint i = 0; i < 2; i++)
        ck_assert(stub_watch(stub, virt(0xffff0010), 4, NULL));
    ck_assert(stub_unwatch(stub, virt(0xffff0010), NULL) && stub_is_watching(stub));
    ck_assert_str_eq(heard(qemu), "$Z2,ffff0010,4#71");
    ck_assert(stub_unwatch(stub, virt(0xffff0010), NULL) && !stub_is_watching(stub));
    ck_assert_str_eq(heard(qemu), "$z2,ffff0010,4#91");
}

TEST(tells_a_trap_from_a_pause)
{
    int qemu;
    g_autoptr(Stub) stub = connect_stub(&qemu);
    answer(qemu, "+$T05thread:02;wat");
    ck_assert(stub_continue(stub, NULL));
    ck_assert_str_eq(heard(qemu), "$c#63");
    ck_assert_int_eq(stub_poll(stub), STUB_RUNNING);
    ck_assert_int_ge(stub_fd(stub), 0);
    answer(qemu, "ch:ffff0010;#00");
    ck_assert_int_eq(stub_poll(stub), STUB_TRAPPED);
    StubHit hit = stub_hit(stub);
    ck_assert(hit.number == 1 && hit.cpu == 1 && hit.addr.value == 0xffff0010);
    ck_assert_int_eq(stub_fd(stub), -1);
    stub_forget_trap(stub);
    ck_assert_int_eq(stub_poll(stub), STUB_STOPPED);

    answer(qemu, "+$T02thread:01;#04");
    ck_assert(stub_continue(stub, NULL));
    ck_assert_int_eq(stub_poll(stub), STUB_STOPPED);
}

TEST(survives_the_end_of_qemu)
{
    int qemu;
    g_autoptr(Stub) stub = connect_stub(&qemu);
    answer(qemu, "+");
    ck_assert(stub_continue(stub, NULL));
    close(qemu);
    ck_assert_int_eq(stub_poll(stub), STUB_STOPPED);
    g_autoptr(GError) error = NULL;
    ck_assert(!stub_continue(stub, &error));
    assert_contains(error->message, "does not answer");
}
